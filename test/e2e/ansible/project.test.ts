import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { freePort } from "@coxswain/core/testing";
import { beforeAll, describe, test } from "vitest";
import { conditionOf, sandbox } from "../support/cluster.ts";
import { project, startOperator } from "../support/operator.ts";
import { playbook } from "./rig.ts";

const ANNOTATION = "ansible.sdk.operatorframework.io/";

/** Tasks that add `value` to a file that is named after the resource. */
const record = (value) => `
    - lineinfile:
        path: "{{ lookup('env', 'RECORDS') }}/{{ ansible_operator_meta.name }}"
        line: "- {{ {'at': now().isoformat(), 'value': ${value}} | to_json }}"
        create: true`;

const files = {
  "roles/site/defaults/main.yml": "{ phase: up, requeue: '', metric: '', broken: false, password: '' }",
  "roles/site/tasks/main.yml": `${record("[phase, site_url | default(0), meta_name, coxswain_reasons[0].type]")}
    - { name: Break, fail: { msg: on purpose }, when: broken }
    - { operator_sdk.util.requeue_after: { time: "{{ requeue }}" }, when: requeue != '' }
    - operator_sdk.util.osdk_metric: { address: "{{ address }}", name: "{{ metric }}", counter: { add: 2 } }
      when: metric != ''
    - when: password != ''
      block:
        - kubernetes.core.k8s:
            definition:
              { apiVersion: v1, kind: Secret, metadata: "{{ ansible_operator_meta }}", stringData: { a: "x{{ password }}" } }
        - fail: { msg: "leaked x{{ password }}" }`,
  "trusting.yml": playbook(record("[text, ansible_marker]")),
  "wary.yml": playbook(record("[text, ansible_marker | default('left out')]")),
  "remove.yml": playbook(record("['playbook', step]")),
  "collections/ansible_collections/demo/ops/roles/up/tasks/main.yml": record(
    "[whole.metadata.managedFields[0].operation, lookup('pipe', 'kubectl config view -o jsonpath={..namespace}')]",
  ),
  "roles/down/tasks/main.yml": record("'finalizer role'"),
};

describe.concurrent("an ansible-operator project", () => {
  const records = project();
  let [sites, trusting, wary, packaged, operator] = [];

  const recorded = (name) =>
    existsSync(join(records, name))
      ? readFileSync(join(records, name), "utf8")
          .match(/.+/g)
          .map((line) => JSON.parse(line.slice(2)).value)
      : [];
  const artifactsOf = (box, name) =>
    join(operator.scratchDir, "ansible-operator/runner", box.group, "v1", box.kind, box.namespace, name, "artifacts");

  beforeAll(async () => {
    [sites, trusting, wary, packaged] = await Promise.all([sandbox(), sandbox(), sandbox(), sandbox()]);
    const port = await freePort();
    const finalizer = (rest) => ({ name: "example.com/finalizer", ...rest });
    const vars = { meta_name: "{{ ansible_operator_meta.name }}", address: `http://127.0.0.1:${port}/metrics` };
    const watches = [
      {
        ...sites.gvk,
        role: "site",
        vars,
        finalizer: finalizer({ vars: { phase: "down" } }),
        retry: { initial: "1h", max: "1h" },
      },
      { ...trusting.gvk, playbook: "trusting.yml", markUnsafe: false, options: { engine: "process" } },
      { ...wary.gvk, playbook: "wary.yml", finalizer: finalizer({ playbook: "remove.yml", vars: { step: 1 } }) },
      {
        ...packaged.gvk,
        role: "demo.ops.up",
        vars: { whole: `{{ _${packaged.group.replace(/[.-]/g, "_")}_${packaged.kind.toLowerCase()} }}` },
        finalizer: finalizer({ role: "down" }),
      },
    ];
    const collections = `collections:${join(import.meta.dirname, "fixtures/collections")}`;
    operator = await startOperator({
      cwd: project({ ...files, "watches.yaml": watches }),
      args: [`--ansible-metrics-port=${port}`, `--ansible-collections-path=${collections}`],
      env: { RECORDS: records },
    });
  });

  test("gets its variables, reports ansibleResult, and finalizes with other vars", async ({ expect }) => {
    await sites.create("blog", { siteURL: "https://example.com" });
    const { ansibleResult } = conditionOf(await sites.reached("blog"), "Running");
    expect(ansibleResult).toEqual({ ok: 1, changed: 1, skipped: 5, failures: 0, completion: expect.any(String) });
    await operator.until("the latest link", () => existsSync(join(artifactsOf(sites, "blog"), "latest/stdout")));
    await sites.delete("blog");
    await sites.gone("blog");
    expect(recorded("blog")).toEqual([
      ["up", "https://example.com", "blog", "created"],
      ["down", "https://example.com", "blog", "deleting"],
    ]);
    await operator.until("its artifacts to go", () => !existsSync(artifactsOf(sites, "blog")));
  });

  test("keeps a spec's strings text and its ansible_ keys out, and finalizes with a playbook", async ({ expect }) => {
    await wary.create("wary", { text: "{{ 'evalu' + 'ated' }}", ansibleMarker: "set" });
    await wary.reached("wary");
    await wary.delete("wary");
    await wary.gone("wary");
    expect(recorded("wary")).toEqual([
      ["{{ 'evalu' + 'ated' }}", "left out"],
      ["playbook", 1],
    ]);
    expect(await operator.logged("Left out keys")).toMatchObject({ keys: ["ansible_marker"] });
  });

  test("gets both back with markUnsafe: false", async ({ expect }) => {
    await trusting.create("trusting", { text: "{{ 'evalu' + 'ated' }}", ansibleMarker: "set" });
    await trusting.reached("trusting");
    expect(recorded("trusting")).toEqual([["evaluated", "set"]]);
  });

  test("runs a collection's role with managedFields and no default namespace, and finalizes with another role", async ({
    expect,
  }) => {
    await packaged.create("packaged");
    await packaged.reached("packaged");
    await packaged.delete("packaged");
    await packaged.gone("packaged");
    expect(recorded("packaged")).toEqual([[expect.stringMatching(/^(Update|Apply)$/), ""], "finalizer role"]);
  });

  test("names the failed task with its file and line", async ({ expect }) => {
    await sites.create("broken", { broken: true });
    expect(conditionOf(await sites.reached("broken", "Failure"), "Failure")).toMatchObject({
      message: expect.stringMatching(/^on purpose \(task "Break", .*roles\/site\/tasks\/main\.yml:6\)$/),
      ansibleResult: { failures: 1 },
    });
  });

  test("runs again after requeue_after, also while it finalizes, and rotates artifacts", async ({ expect }) => {
    await sites.create("again", { requeue: "1s" }, { annotations: { [`${ANNOTATION}max-runner-artifacts`]: "1" } });
    await operator.until("a requeue", () => recorded("again")[1]);
    await sites.delete("again");
    await operator.until("two finalizer runs", () => recorded("again").filter(([phase]) => phase === "down")[1]);
    expect(recorded("again")[1][3]).toBe("requeue");
    await operator.until("one run and its link", () => readdirSync(artifactsOf(sites, "again")).length === 2);
    await sites.patch("again", { spec: { requeue: "" } });
    await sites.gone("again");
  });

  test("serves the metrics of osdk_metric", async ({ expect }) => {
    await sites.create("counted", { metric: "sites_made_total" });
    await sites.reached("counted");
    expect(await operator.metrics()).toContain("\nsites_made_total 2\n");
  });

  test("masks a Secret's value in the condition, the log and the artifacts", async ({ expect }) => {
    await sites.create("leaky", { password: "hunter2" });
    expect(conditionOf(await sites.reached("leaky", "Failure"), "Failure").message).toMatch(/^leaked \*+ /);
    const stdout = join(artifactsOf(sites, "leaky"), "latest/stdout");
    await operator.until("the artifacts", () => existsSync(stdout));
    expect(readFileSync(stdout, "utf8")).toContain("leaked ****");
    expect(readFileSync(stdout, "utf8") + operator.output()).not.toContain("xhunter2");
  });
});
