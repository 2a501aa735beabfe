import type { Client } from "../../kube/client.ts";
import { refOf } from "../../kube/objects.ts";
import type { Pod } from "./options.ts";

export const NODE = { name: "simulated", address: "127.0.0.1" };

/** Makes the one node. It is ready for good, since no controller here looks for its heartbeat. */
export async function registerNode(client: Client, kubeletPort: number): Promise<void> {
  const { gitVersion } = await client.request<{ gitVersion: string }>({ method: "GET", path: "/version" });
  const labels = { "kubernetes.io/hostname": NODE.name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64" };
  const now = new Date().toISOString();
  const ready = { type: "Ready", status: "True", reason: "Simulated", message: "nothing runs in this node's pods" };
  const node = await client.create({
    apiVersion: "v1",
    kind: "Node",
    metadata: { name: NODE.name, labels },
    status: {
      conditions: [{ ...ready, lastHeartbeatTime: now, lastTransitionTime: now }],
      capacity: { cpu: "64", memory: "256Gi", "ephemeral-storage": "1Ti", pods: "10000" },
      addresses: [{ type: "InternalIP", address: NODE.address }],
      daemonEndpoints: { kubeletEndpoint: { Port: kubeletPort } },
      nodeInfo: { kubeletVersion: gitVersion, operatingSystem: "linux", architecture: "amd64" },
    },
  });
  // Admission taints each new node as not ready.
  await client.patch(refOf(node), { spec: { taints: null } });
}

/** Binds a pod to the node, whatever it asks for. Only a DaemonSet's pod, which is made for one node, goes to that. */
export async function bindPod(client: Client, { metadata, spec }: Pod): Promise<void> {
  const { name, namespace, uid } = metadata;
  const terms = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  const pinned = terms?.[0]?.matchFields?.find(({ operator }) => operator === "In")?.values?.[0];
  await client.request({
    method: "POST",
    path: `/api/v1/namespaces/${namespace}/pods/${name}/binding`,
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ metadata: { name, uid }, target: { name: pinned ?? NODE.name } }),
  });
}
