import { ansibleRunner } from "@coxswain/runner-ansible";
import { test } from "vitest";
import { operate } from "../core/harness.ts";
import { setStatus } from "../core/statuses.ts";
import { sandbox, until } from "../support/cluster.ts";
import { project } from "../support/operator.ts";

const namespace = "{{ ansible_operator_meta.namespace }}";
const claim = (name, annotations = {}) => ({
  ...{ apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: { name, namespace, annotations } },
  spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
});
const write = (definition, more = {}) => ({ "kubernetes.core.k8s": { definition, ...more } });
const info = (name) => ({
  "kubernetes.core.k8s_info": { kind: "PersistentVolumeClaim", name, namespace },
  register: "got",
});
const lookup = (name) =>
  `{{ lookup('kubernetes.core.k8s', kind='PersistentVolumeClaim', namespace=ansible_operator_meta.namespace, resource_name='${name}').status.phase }}`;
const kubectl = (words) => ({ command: `kubectl --namespace=${namespace} ${words}` });

const RESIZING = 'status: { conditions: [{ type: Resizing, status: "True" }] }';
const LOOKED = ["info", "lookup", "registered", "kubectl", "retried", "exists", "guarded", "appeared", "no-wait"];
const OTHERS = ["written", "applied", "hidden", "until", "wait", "kubectl-wait"];
const tasks = [
  write(
    ["info", "lookup", "kubectl", "retried", "guarded", "appeared", "kubectl-wait", "no-wait"].map((name) =>
      claim(name),
    ),
  ),
  info("info"),
  write(claim("written", { other: lookup("lookup") })),
  { ...write(claim("registered")), register: "made" },
  kubectl("get pvc kubectl"),
  { ...info("retried"), register: "claim_status", until: "claim_status is succeeded" },
  { ...info("guarded"), register: "status", until: "status.resources[0].status is defined" },
  { ...info("appeared"), until: "got.resources | length > 0 and got.attempts > 1", delay: 0 },
  kubectl("get pvc no-wait --output=name"),
  write(claim("applied"), { apply: true }),
  // The second changes nothing, and so sends no write.
  { ...write(claim("applied"), { apply: true }), loop: [1] },
  { ...write(claim("hidden")), no_log: true },
  { ...write(claim("until")), register: "made", until: "made.result.status.phase == 'Pending'" },
  // Without a condition, it waits only until a claim exists.
  { ...write(claim("exists"), { wait: true }), register: "made" },
  write(claim("wait")),
  kubectl(`patch pvc wait --subresource=status --patch='${RESIZING}'`),
  { ...write(claim("wait"), { wait: true, wait_condition: { type: "Resizing" } }), register: "made" },
  kubectl("wait pvc/kubectl-wait --for=jsonpath={.status.phase}=Pending"),
];

test("tasks that look at a dependent are told from those that write it or wait for it", async (context) => {
  const box = await sandbox();
  const playbook = `${project({ "play.yml": [{ hosts: "localhost", gather_facts: false, tasks }] })}/play.yml`;
  const events = [];
  const observe = (event) => events.push(event);
  await operate(context, box, {
    watch: { runner: undefined, playbook },
    options: { runners: [ansibleRunner({ userMetricsPort: 0 })], env: process.env, observe },
  });
  await box.create("a");
  await box.reached("a");
  await box.patch("a", { metadata: { annotations: { "coxswain/paused": "true" } } });
  const ignored = (cause) => events.filter((event) => event.cause === cause);
  await until("the pause", () => ignored("metadata-only").length > 0);

  for (const name of [...OTHERS, ...LOOKED]) await setStatus(box, claim(name), { phase: "Bound" });
  const namesOf = (cause) => ignored(cause).flatMap(({ object }) => object?.name ?? []);
  await until("the last event", () => namesOf("paused").includes(LOOKED.at(-1)));
  context.expect(namesOf("paused").sort()).toEqual(LOOKED.toSorted());
});
