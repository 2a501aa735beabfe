import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { client, cluster, sandbox } from "../support/cluster.ts";
import { coxswain, project, startOperator } from "../support/operator.ts";

const HANDLER = `export default { async reconcile({ apply, get }) {
  await get({ apiVersion: "v1", kind: "Secret", name: "login" });
  await apply({ apiVersion: "v1", kind: "ServiceAccount", automountServiceAccountToken: false });
} };`;

test.each(["changed", "ignore"])("prints rules for all the work of startup: %s, and no more", async (startup) => {
  const box = await sandbox();
  const { namespace } = box;
  const watch = { ...box.gvk, handler: "handler.ts", startup, finalizer: { name: "example.com/last" } };
  const cwd = project({ "watches.yaml": [watch], "handler.ts": HANDLER });
  const env = { WATCH_NAMESPACE: namespace, OPERATOR_NAME: namespace };
  const admin = await startOperator({ cwd, env });
  const rbac = () => coxswain(["rbac", `--name=${namespace}`, `--scratch-dir=${admin.scratchDir}`], { cwd });
  expect((await rbac()).stderr).toContain("no run has been seen");
  await box.create("a");
  await box.reached("a");
  await admin.until("the dependent watch", async () => /verb="watch".*serviceaccounts/.test(await admin.metrics()));
  const { stdout, stderr } = await rbac();
  const stranger = project({ "watches.yaml": [{ ...watch, group: "other.example.com" }], "handler.ts": "" });
  const { stdout: others } = await coxswain(["rbac", `--scratch-dir=${admin.scratchDir}`], { cwd: stranger });
  await admin.stop();
  expect(others).not.toMatch(/secrets|serviceaccounts/);

  const roles = parseAllDocuments(stdout).map((document) => document.toJS());
  const verbsOn = (resource: string) => roles[0].rules.find(({ resources }) => resources.includes(resource))?.verbs;
  expect([stderr, roles.map(({ kind }) => kind)]).toEqual(["", ["ClusterRole", "Role"]]);
  expect(verbsOn("secrets")).toEqual(["get"]);
  expect(verbsOn("configmaps")).toBeUndefined();
  expect(stdout).not.toMatch(/\*|leases/);

  const { kubeconfig } = await cluster.serviceAccount(namespace, "operator");
  const bindings = roles.map(({ apiVersion, kind }) => ({
    apiVersion,
    kind: "RoleBinding",
    metadata: { name: kind.toLowerCase() },
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind, name: namespace },
    subjects: [{ kind: "ServiceAccount", name: "operator", namespace }],
  }));
  await cluster.install([...roles, ...bindings], namespace);
  const limited = await startOperator({ cwd, env, args: [`--kubeconfig=${kubeconfig}`] });
  await box.create("b");
  await box.reached("b");
  await client.delete({ apiVersion: "v1", kind: "ServiceAccount", namespace, name: "b" });
  await limited.until("the repair", () => box.read("ServiceAccount", "b"));
  await box.delete("b");
  await box.gone("b");
  await limited.stop();
  expect(limited.output()).not.toMatch(/forbidden|RBAC lacks/i);
});

test("reads saved metrics, and knows triggers and Leases without a run", async () => {
  const triggers = [{ group: "networking.k8s.io", version: "v1", kind: "NetworkPolicy" }];
  const cwd = project({
    "watches.yaml": [{ version: "v1", kind: "Namespace", handler: "h.js", manageStatus: false, triggers }],
    "h.js": "",
    "saved.txt": 'coxswain_api_requests_total{source="run",verb="create",group="",resource="pods/exec",code="101"} 1\n',
  });
  const { stdout } = await coxswain(["rbac", "--leader-elect", "--metrics", "saved.txt"], { cwd });
  const rules = parseAllDocuments(stdout).map((role) =>
    role.toJS().rules.map(({ resources, verbs }) => `${resources}: ${verbs}`),
  );
  expect(rules).toEqual([
    ["events: create,patch", "namespaces: get,list,watch", "pods/exec: create", "networkpolicies: list,watch"],
    [expect.stringMatching(/^leases: /)],
  ]);
});
