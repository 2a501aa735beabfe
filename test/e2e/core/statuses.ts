import { client, until } from "../support/cluster.ts";
import type { Box } from "./harness.ts";

const podSpec = { restartPolicy: "Never", containers: [{ name: "main", image: "none.invalid/app" }] };
const now = () => new Date().toISOString().replace(/\.\d+/, "");
const holding = (type: string) => ({ type, status: "True", reason: "CompletionsReached" });

/** Nothing but the test writes its status, since the shared control plane has no kubelet. */
export const pod = (name: string) => ({ apiVersion: "v1", kind: "Pod", metadata: { name }, spec: podSpec });

/** The Job controller leaves it to the test. */
export const job = (name: string) => ({
  ...{ apiVersion: "batch/v1", kind: "Job", metadata: { name } },
  spec: { managedBy: "example.com/test", template: { spec: podSpec } },
});

export const READY = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
export const UNREADY = { phase: "Running", conditions: [{ type: "Ready", status: "False" }] };
export const completed = () => ({
  ...{ succeeded: 1, startTime: now(), completionTime: now() },
  conditions: [holding("SuccessCriteriaMet"), holding("Complete")],
});

/** Writes the status of an object in the sandbox, as its controller would. */
export function setStatus({ namespace }: Box, { apiVersion, kind, metadata }, status: object, through = client) {
  const root = apiVersion === "v1" ? "/api" : "/apis";
  return through.request({
    method: "PATCH",
    path: `${root}/${apiVersion}/namespaces/${namespace}/${kind.toLowerCase()}s/${metadata.name}/status`,
    headers: { "content-type": "application/merge-patch+json", "user-agent": "someone" },
    body: JSON.stringify({ status }),
  });
}

/** A pod is refused until its namespace has an account. */
export async function admitPods(box: Box): Promise<Box> {
  await until("the default account", () => box.read("ServiceAccount", "default"));
  return box;
}
