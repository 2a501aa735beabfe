import { chmodSync, cpSync, mkdirSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { ControlPlane, freePort, readManifests, toolsets, until } from "@coxswain/core/testing";
import { execa } from "execa";
import { afterAll, expect, test } from "vitest";
import { CLI, project } from "../support/operator.ts";
import { scrape } from "./scrape.ts";

const ROOT = join(import.meta.dirname, "../../..");
const [NAMESPACE, NAME] = ["site-system", "site-operator"];
const RBAC = "rbac.authorization.k8s.io/v1";

// The manifests have fixed names and watch the whole cluster, so they get one to themselves.
const plane = await ControlPlane.start();
afterAll(() => plane.stop());
const { client } = plane;
const kubectl = execa({ cwd: ROOT, env: { KUBECONFIG: plane.kubeconfig } });
await plane.install(join(ROOT, "examples/site/crd.yaml"));
const applied = await kubectl`kubectl apply --validate=strict --warnings-as-errors --kustomize deploy/kustomize/site`;
const deployment = await client.get({ apiVersion: "apps/v1", kind: "Deployment", namespace: NAMESPACE, name: NAME });
const pod = deployment?.spec.template.spec;
const [container] = pod.containers;

/** Root becomes a user that /etc/passwd does not know, in the root group, as on OpenShift. */
const user = process.getuid?.() === 0 ? { uid: 123_456, gid: 0 } : {};
const tools = realpathSync(join(ROOT, ".tools/bin"));
const canRun = !(await execa({ ...user, cwd: "/", reject: false })`${tools}/python -c ${""}`).failed;

test("the pod meets the restricted Pod Security Standard, with a read-only root", async () => {
  expect(applied.stderr).toBe("");
  await client.create({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "admitted", namespace: NAMESPACE },
    spec: pod,
  });
  expect(container.securityContext.readOnlyRootFilesystem).toBe(true);
  expect(container.volumeMounts.map(({ mountPath }) => mountPath)).toEqual(["/tmp"]);
});

test("the image pins the Python packages that the tests run", () => {
  const pins = readFileSync(join(ROOT, "deploy/Dockerfile"), "utf8").match(/[\w-]+==[\d.]+/g);
  expect(toolsets.ansible.pip).toEqual(expect.arrayContaining(pins ?? ["none"]));
});

/** Runs the image's entry point with the pod's arguments and account, with only its /tmp to write to. */
async function startAsThePod() {
  const { token } = await plane.serviceAccount(NAMESPACE, pod.serviceAccountName);
  const { server, caFile } = plane.config.cluster;
  const root = project({
    "package.json": { type: "module" },
    kubeconfig: {
      clusters: [{ name: "c", cluster: { server, "certificate-authority-data": readFileSync(caFile, "base64") } }],
      users: [{ name: "u", user: { token } }],
      contexts: [{ name: "c", context: { cluster: "c", user: "u", namespace: NAMESPACE } }],
      "current-context": "c",
    },
  });
  const [home, tmp] = [join(root, "home"), join(root, "tmp")];
  cpSync(dirname(CLI), join(root, "dist"), { recursive: true });
  cpSync(join(ROOT, "examples/site"), home, { recursive: true });
  mkdirSync(tmp);
  for (const [path, mode] of [
    [root, 0o755],
    [home, 0o555],
    [tmp, 0o1777],
  ] as const)
    chmodSync(path, mode);

  const entrypoint = JSON.parse(/^ENTRYPOINT (.*)/m.exec(readFileSync(join(ROOT, "deploy/Dockerfile"), "utf8"))[1]);
  const [probePort, metricsPort] = [await freePort(), await freePort()];
  const ports = [
    `--health-probe-bind-address=127.0.0.1:${probePort}`,
    `--metrics-bind-address=127.0.0.1:${metricsPort}`,
  ];
  const args = [...entrypoint.slice(3), ...container.args, ...ports, "--proxy-port=0", "--ansible-metrics-port=0"];
  const podEnv = Object.fromEntries(container.env.map(({ name, value }) => [name, value ?? pod.serviceAccountName]));
  const imageEnv = { HOME: home, USER: "ansible", PATH: `${tools}:/usr/bin:/bin`, LANG: "C.UTF-8" };
  const env = { ...imageEnv, ...podEnv, TMPDIR: tmp, KUBECONFIG: join(root, "kubeconfig") };
  const options = { ...user, cwd: home, env, extendEnv: false, all: true, reject: false };
  const child = execa(process.execPath, [join(root, "dist/cli.js"), ...args], options);
  const stop = async () => {
    child.kill();
    chmodSync(home, 0o755);
    return child;
  };
  return { home, probePort, metricsPort, stop };
}

// Another user cannot reach the tools of a checkout in root's home.
test.skipIf(!canRun)("the example runs under exactly these rules, as a user other than root", async (context) => {
  const operator = await startAsThePod();
  context.onTestFailed(async () => console.log((await operator.stop()).all));
  context.onTestFinished(async () => void (await operator.stop()));
  const filesBefore = readdirSync(operator.home, { recursive: true });
  const [sample] = await readManifests(join(ROOT, "examples/site/sample.yaml"));
  const { apiVersion, kind, metadata } = await client.create(sample);
  const verdict = async () => {
    const conditions = (await client.get({ apiVersion, kind, name: metadata.name }))?.status?.conditions ?? [];
    return conditions.find(({ type, status }) => type !== "Running" && status === "True");
  };
  expect(await until("the Site's run", verdict)).toMatchObject({ type: "Successful" });

  const settings = { apiVersion: "v1", kind: "ConfigMap", name: metadata.name };
  await client.patch(settings, { data: { TITLE: "drift" } });
  await until("the repair", async () => (await client.get(settings))?.data.TITLE === sample.spec.siteTitle);
  const checkpoints = {
    apiVersion: "v1",
    kind: "ConfigMap",
    namespace: NAMESPACE,
    labelSelector: "coxswain/checkpoint",
  };
  await until("a checkpoint", async () => (await client.list(checkpoints)).length > 0);
  for (const { httpGet } of [container.livenessProbe, container.readinessProbe]) {
    expect((await fetch(`http://127.0.0.1:${operator.probePort}${httpGet.path}`)).status).toBe(200);
  }

  const { token } = await plane.serviceAccount("default", "prometheus");
  const statusFor = async (given?: string) => (await scrape(operator.metricsPort, given)).status;
  expect([await statusFor(), await statusFor("wrong"), await statusFor(token)]).toEqual([401, 401, 403]);
  await plane.install({
    apiVersion: RBAC,
    kind: "ClusterRoleBinding",
    metadata: { name: "prometheus" },
    roleRef: { kind: "ClusterRole", name: `${NAME}-metrics-reader` },
    subjects: [{ kind: "ServiceAccount", name: "prometheus", namespace: "default" }],
  });
  await until("the scraper to be let in", async () => (await statusFor(token)) === 200);
  const { body } = await scrape(operator.metricsPort, token);
  expect(body).toContain(`leader_election_master_status{name="${NAME}"} 1`);
  expect(body).not.toContain('code="403"');

  expect(await operator.stop()).toMatchObject({ exitCode: 0 });
  expect(readdirSync(operator.home, { recursive: true })).toEqual(filesBefore);
});
