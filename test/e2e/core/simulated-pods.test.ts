import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { get } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { buffer } from "node:stream/consumers";
import { silentLogger } from "@coxswain/core";
import { ControlPlane, type PodOptions, until } from "@coxswain/core/testing";
import { execa } from "execa";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { configMap, deployment, runOnly } from "./harness.ts";

const home = await mkdtemp(join(tmpdir(), "coxswain-test-"));
const liveLog = new PassThrough({ encoding: "utf8" });
const warnings: string[] = [];
// Read at each step, so the last test can change them.
const options: PodOptions = {
  log: { ...silentLogger, warn: (message) => warnings.push(message) },
  logs: ({ metadata }, container) => (metadata.name === "live" ? liveLog : `one\n${metadata.name} ${container}\n`),
  async exec({ metadata }, container, [program, ...args], stdin) {
    if (program === "cat") return { stdout: await buffer(stdin) };
    if (program === "head") return { stdout: (await once(stdin, "data"))[0] };
    if (program === "whoami") return { stdout: `${metadata.name} ${container}`, stderr: args.join("|"), exitCode: 3 };
    if (program === "throw") throw new Error("no such command here");
    return undefined;
  },
};

let plane: ControlPlane;
let kind: Awaited<ReturnType<ControlPlane["defineKind"]>>;
beforeAll(async () => {
  plane = await ControlPlane.start({ pods: options, apiServerFlags: { "feature-gates": "WatchList=true" } });
  kind = await plane.defineKind({ kind: "Widget" });
});
afterAll(() => Promise.all([plane.stop(), rm(home, { recursive: true })]));

const containers = [{ name: "main", image: "app:1" }];
const pod = (name: string, spec = {}, metadata = {}) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name, ...metadata },
  spec: { containers, ...spec },
});
const job = (name: string, restartPolicy: string, spec = {}) => ({
  apiVersion: "batch/v1",
  kind: "Job",
  metadata: { name },
  spec: { template: { spec: { containers, restartPolicy } }, ...spec },
});
const claimSpec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
const claim = (name: string, spec = {}) => ({
  apiVersion: "v1",
  kind: "PersistentVolumeClaim",
  metadata: { name },
  spec: { ...claimSpec, ...spec },
});
const simulate = (value: string | null) => ({ annotations: { "coxswain/simulate": value } });
const isTrue = (object, type: string) => object?.status.conditions?.some((c) => c.type === type && c.status === "True");

/** A new namespace with these objects, and shorthands for it. */
async function namespaceWith(...manifests) {
  const namespace = await plane.createNamespace();
  await plane.serviceAccount(namespace, "default");
  await plane.install(manifests, namespace);
  const groups = { Job: "batch/v1", DaemonSet: "apps/v1", StatefulSet: "apps/v1", Deployment: "apps/v1" };
  const ref = (kind: string, name?: string) => ({ apiVersion: groups[kind] ?? "v1", kind, namespace, name });
  const read = (kind: string, name: string) => plane.client.get(ref(kind, name));
  const when = (kind: string, name: string, holds) =>
    until(`${kind} ${name} to meet ${holds}`, async () => {
      const object = await read(kind, name);
      return object && holds(object.status) && object;
    });
  return {
    namespace,
    ref,
    read,
    when,
    $: execa({ env: { KUBECONFIG: plane.kubeconfig, HOME: home } }),
    list: (kind: string) => plane.client.list(ref(kind)),
    reached: (kind: string, name: string, type: string) => when(kind, name, (status) => isTrue({ status }, type)),
    waiting: async (name: string, words: string) => {
      const stateOf = (status) => Object.values(status.containerStatuses?.[0].state.waiting ?? {}).join();
      return (await when("Pod", name, (status) => stateOf(status).includes(words))).status;
    },
    gone: (kind: string, name: string) => until(`${kind} ${name} to go`, async () => !(await read(kind, name))),
  };
}

describe.concurrent("left alone", () => {
  test("a pod reports what a kubelet would, and comes to rest", async () => {
    const initContainers = [
      { name: "migrate", image: "app:1" },
      { name: "sidecar", image: "app:1", restartPolicy: "Always" },
    ];
    const box = await namespaceWith(pod("web", { initContainers, restartPolicy: "Never" }));
    const { spec, status, metadata } = await box.reached("Pod", "web", "Ready");
    const running = {
      ready: true,
      started: true,
      restartCount: 0,
      state: { running: { startedAt: expect.any(String) } },
    };
    expect(status).toMatchObject({
      phase: "Running",
      podIP: expect.stringMatching(/^198\.18\./),
      containerStatuses: [{ name: "main", image: "app:1", ...running }],
      initContainerStatuses: [{ ready: true, started: false, state: { terminated: { exitCode: 0 } } }, running],
    });
    expect(status.conditions.map((condition) => condition.status)).toEqual(Array(5).fill("True"));
    expect(isTrue(await box.read("Node", spec.nodeName), "Ready")).toBe(true);

    await box.$`kubectl -n ${box.namespace} set image pod/web main=app:2`;
    const updated = await box.when("Pod", "web", (now) => now.observedGeneration > metadata.generation);
    const containerStatuses = [{ ...status.containerStatuses[0], image: "app:2", imageID: expect.any(String) }];
    expect(updated.status).toEqual({ ...status, containerStatuses, observedGeneration: 2 });
  });

  test("workloads roll out and get addresses, and their namespace goes with its volumes", async () => {
    const { replicas, ...daemon } = deployment("agent").spec;
    const volumeClaimTemplates = [{ metadata: { name: "data" }, spec: claimSpec }];
    const service = { type: "LoadBalancer", selector: { app: "web" }, ports: [{ port: 80 }] };
    const box = await namespaceWith(
      deployment("web", 2),
      { ...deployment("agent"), kind: "DaemonSet", spec: daemon },
      { ...deployment("db"), kind: "StatefulSet", spec: { ...deployment("db", 2).spec, volumeClaimTemplates } },
      { apiVersion: "v1", kind: "Service", metadata: { name: "web" }, spec: service },
    );
    await box.$`kubectl -n ${box.namespace} set image deployment/web web=nginx:1.28`;
    await box.$`kubectl -n ${box.namespace} rollout status deployment/web daemonset/agent statefulset/db`;
    expect((await box.read("DaemonSet", "agent")).status.numberReady).toBe(1);
    await box.when("Service", "web", ({ loadBalancer }) => loadBalancer.ingress?.[0].ip.startsWith("198.19."));
    await until(
      "two endpoints",
      async () => (await box.read("Endpoints", "web"))?.subsets?.[0].addresses?.length === 2,
    );
    expect(await plane.client.list({ ...box.ref("EndpointSlice"), apiVersion: "discovery.k8s.io/v1" })).not.toEqual([]);

    const claims = await box.list("PersistentVolumeClaim");
    expect(claims.map(({ status }) => status.phase)).toEqual(["Bound", "Bound"]);
    await plane.client.delete(box.ref("Namespace", box.namespace));
    for (const { spec } of claims) await box.gone("PersistentVolume", spec.volumeName);
    await box.gone("Namespace", box.namespace);
  });

  test("Jobs complete, also with several pods or a claim of their own, and go after their TTL", async () => {
    const twice = job("twice", "OnFailure", { completions: 2 });
    twice.spec.template.spec.volumes = [{ name: "scratch", ephemeral: { volumeClaimTemplate: { spec: claimSpec } } }];
    const box = await namespaceWith(twice, job("brief", "Never", { ttlSecondsAfterFinished: 0 }));
    await box.$`kubectl -n ${box.namespace} wait --for=condition=Complete --timeout=2m job/twice`;
    expect((await box.read("Job", "twice")).status.succeeded).toBe(2);
    await box.gone("Job", "brief");
  });

  test("claims bind in any class and grow, and a volume that is there comes first", async () => {
    const late = {
      provisioner: "example.com/disk",
      volumeBindingMode: "WaitForFirstConsumer",
      allowVolumeExpansion: true,
    };
    const volume = { storageClassName: "own", capacity: { storage: "1Gi" }, hostPath: { path: "/nowhere" } };
    await plane.install([
      { apiVersion: "storage.k8s.io/v1", kind: "StorageClass", metadata: { name: "late" }, ...late },
      {
        apiVersion: "v1",
        kind: "PersistentVolume",
        metadata: { name: "own" },
        spec: { ...volume, accessModes: ["ReadWriteOnce"] },
      },
    ]);
    const classes = ["late", "unknown", "own"];
    const box = await namespaceWith(...classes.map((name) => claim(name, { storageClassName: name })));
    const bound = classes.map((name) => box.when("PersistentVolumeClaim", name, ({ phase }) => phase === "Bound"));
    const made = expect.stringMatching(/^pvc-/);
    expect((await Promise.all(bound)).map(({ spec }) => spec.volumeName)).toEqual([made, made, "own"]);
    await plane.client.patch(box.ref("PersistentVolumeClaim", "late"), {
      spec: { resources: { requests: { storage: "2Gi" } } },
    });
    await box.when("PersistentVolumeClaim", "late", ({ capacity }) => capacity.storage === "2Gi");
  });

  test("a pod says what it lacks, and starts when it has all", async () => {
    const env = [{ name: "A", valueFrom: { configMapKeyRef: { name: "settings", key: "a" } } }];
    const envFrom = [{ secretRef: { name: "extra", optional: true } }];
    const volumes = [
      { name: "data", persistentVolumeClaim: { claimName: "data" } },
      { name: "tls", secret: { secretName: "tls" } },
      { name: "unused", secret: { secretName: "unused" } },
    ];
    const main = { ...containers[0], env, envFrom, volumeMounts: [{ name: "tls", mountPath: "/tls" }] };
    const box = await namespaceWith(pod("web", { containers: [main], volumes }));
    for (const [lack, remedy] of [
      ["there is no PersistentVolumeClaim data", claim("data")],
      ["there is no Secret tls", { apiVersion: "v1", kind: "Secret", metadata: { name: "tls" } }],
      ["there is no ConfigMap settings", configMap("settings")],
      ["ConfigMap settings has no key a", configMap("settings", { a: "1" })],
    ]) {
      expect(await box.waiting("web", lack)).toMatchObject({ phase: "Pending" });
      await plane.install(remedy, box.namespace);
    }
    await box.reached("Pod", "web", "Ready");
  });

  test("gates of scheduling and of readiness hold until they open", async () => {
    const box = await namespaceWith(
      pod("unbound", { schedulingGates: [{ name: "example.com/quota" }] }),
      pod("unready", { readinessGates: [{ conditionType: "example.com/warm" }] }),
    );
    expect(isTrue(await box.reached("Pod", "unready", "ContainersReady"), "Ready")).toBe(false);
    expect((await box.read("Pod", "unbound")).spec.nodeName).toBeUndefined();
    await plane.client.patch(box.ref("Pod", "unbound"), { spec: { schedulingGates: null } });
    const status = { conditions: [{ type: "example.com/warm", status: "True" }] };
    await plane.client.patch(box.ref("Pod", "unready"), { status }, { type: "strategic", subresource: "status" });
    for (const name of ["unbound", "unready"]) await box.reached("Pod", name, "Ready");
  });
});

describe.concurrent("steered", () => {
  test("the last call that matches counts, for pods that exist and for later ones", async () => {
    const box = await namespaceWith(pod("old"));
    const { namespace } = box;
    await box.reached("Pod", "old", "Ready");
    plane.pods.hold({ namespace });
    await plane.install([pod("steered-a", {}, { labels: { app: "a" } }), pod("steered-b"), pod("doomed")], namespace);
    for (const name of ["steered-a", "steered-b", "doomed"]) await box.waiting(name, "held back");
    await plane.client.delete(box.ref("Pod", "doomed"));
    await box.gone("Pod", "doomed");

    plane.pods.release({ namespace, labels: { app: "a" } });
    await box.reached("Pod", "steered-a", "Ready");
    expect((await box.list("Pod")).map((each) => isTrue(each, "Ready"))).toEqual([true, true, false]);

    plane.pods.fail({ name: /^steered-/ });
    const crashed = await box.waiting("steered-a", "CrashLoopBackOff");
    expect(crashed.containerStatuses).toMatchObject([{ ready: false, lastState: { terminated: { exitCode: 1 } } }]);
    plane.pods.release("steered-a");
    plane.pods.release(({ metadata }) => metadata.name === "steered-b");
    expect((await box.reached("Pod", "steered-a", "Ready")).status.containerStatuses[0].restartCount).toBe(1);
    await box.reached("Pod", "steered-b", "Ready");
  });

  test.each(["Never", "OnFailure"])("a Job that restarts %s fails through its backoffLimit", async (policy) => {
    const box = await namespaceWith();
    plane.pods.fail({ namespace: box.namespace });
    // A real node would take ten minutes.
    await plane.install(job("doomed", policy), box.namespace);
    const { status } = await box.reached("Job", "doomed", "Failed");
    expect(status.conditions.at(-1).reason).toBe("BackoffLimitExceeded");
    expect(status.succeeded).toBeUndefined();
  });

  test("the annotation comes before any call, also from a template, and removing it releases", async () => {
    const held = job("held", "Never");
    held.spec.template.metadata = simulate("hold");
    const box = await namespaceWith(
      held,
      pod("failing", {}, simulate("fail")),
      pod("typo", {}, simulate("hodl")),
      pod("brief", { restartPolicy: "Never" }, simulate("complete")),
      pod("task", { restartPolicy: "Never" }),
    );
    plane.pods.complete({ namespace: box.namespace, name: /^(task|held-.*)$/ });
    await box.waiting("failing", "CrashLoopBackOff");
    await box.waiting("typo", '"hodl", and must be one of hold, fail, complete');
    for (const name of ["brief", "task"]) await box.when("Pod", name, ({ phase }) => phase === "Succeeded");
    const { metadata } = await until("the Job's pod", async () =>
      (await box.list("Pod")).find((each) => each.metadata.generateName),
    );
    await box.waiting(metadata.name, "held back");

    await box.$`kubectl -n ${box.namespace} annotate pods --all coxswain/simulate-`;
    await box.reached("Job", "held", "Complete");
    for (const name of ["failing", "typo"]) await box.reached("Pod", name, "Ready");
  });
});

describe.concurrent("logs and exec, through a run's gateway", () => {
  /** Gives `script` a shell with a run's kubeconfig, in a namespace with a running pod `web`. */
  async function inRun(context, script, ...manifests) {
    const box = await namespaceWith(pod("web"), ...manifests);
    await box.reached("Pod", "web", "Ready");
    const { namespace } = box;
    const { apiVersion, group, version } = kind;
    const create = (name: string) => plane.client.create({ apiVersion, kind: "Widget", metadata: { name, namespace } });
    await runOnly(
      context,
      { namespace, gvk: { group, version, kind: "Widget" }, create },
      async (run) => script(execa({ env: { KUBECONFIG: await run.kubeconfig(), HOME: home }, reject: false }), box),
      { options: { cluster: { ...plane.config, namespace } } },
    );
  }

  test("kubectl reads and follows logs", async (context) => {
    const script = async ($, box) => {
      expect((await $`kubectl logs web --tail=1`).stdout).toBe("web main");
      await box.waiting("held", "held back");
      expect((await $`kubectl logs held`).stderr).toContain('container "main" in pod "held" is waiting to start');
      await box.reached("Pod", "live", "Ready");
      liveLog.write("first line\n");
      const seen = [];
      for await (const line of $`kubectl logs --follow live`) if (seen.push(line) === 1) liveLog.end("second line\n");
      expect(seen).toEqual(["first line", "second line"]);
    };
    await inRun(context, script, pod("live"), pod("held", {}, simulate("hold")));
  });

  test("kubectl gets a command's streams and exit code, and the reason for a refusal", async (context) => {
    const script = async ($, box) => {
      const expected = { stdout: "web main", stderr: expect.stringMatching(/^a b\|&c/), exitCode: 3 };
      expect(await $`kubectl exec web -- whoami ${["a b", "&c"]}`).toMatchObject(expected);
      const input = randomBytes(200_000);
      const { stdout } = await $({ input, encoding: "buffer", stripFinalNewline: false })`kubectl exec -i web -- cat`;
      expect(input.equals(stdout)).toBe(true);
      expect((await $`kubectl exec web -- throw`).stderr).toContain("no such command here");
      expect((await $`kubectl exec unbound -- true`).stderr).toContain("pod unbound does not have a host assigned");
      await box.waiting("held", "held back");
      expect((await $`kubectl exec held -- true`).stderr).toContain("is waiting to start");
    };
    const unbound = pod("unbound", { schedulingGates: [{ name: "example.com/never" }] });
    await inRun(context, script, unbound, pod("held", {}, simulate("hold")));
  });

  test("kubernetes.core reads a log, runs a command and copies a file, and Python's stdin arrives", async (context) => {
    await inRun(context, async ($, { namespace }) => {
      const [playbook, file] = ["playbook.json", "large"].map((name) => join(home, name));
      const tasks = [
        { "kubernetes.core.k8s_log": { namespace, name: "web" }, register: "log" },
        {
          "kubernetes.core.k8s_exec": { namespace, pod: "web", command: "whoami x" },
          register: "ran",
          failed_when: false,
        },
        { "kubernetes.core.k8s_cp": { namespace, pod: "web", local_path: file, remote_path: "/tmp" } },
        { debug: { msg: "{{ log.log_lines[1] }}, {{ ran.stdout }}, {{ ran.stderr }}, {{ ran.rc }}" } },
      ];
      await writeFile(file, Buffer.alloc(3_000_000));
      await writeFile(playbook, JSON.stringify([{ hosts: "localhost", gather_facts: false, tasks }]));
      const played = await $({ all: true, stdin: "ignore", env: { LC_ALL: "C.UTF-8" } })`ansible-playbook ${playbook}`;
      expect(played.all).toContain("web main, web main, x, 3");

      const python = `
from kubernetes import client, config, stream
config.load_kube_config()
exec = client.CoreV1Api().connect_get_namespaced_pod_exec
session = stream.stream(exec, "web", "${namespace}", command="head", stdin=True, stdout=True, _preload_content=False)
session.write_stdin("echo")
print(session.read_stdout(timeout=60))`;
      expect(await $`python -c ${python}`).toMatchObject({ stdout: "echo" });
    });
  });

  test("the kubelet answers nobody but the API server", async () => {
    const { status } = await plane.client.get({ apiVersion: "v1", kind: "Node", name: "simulated" });
    const target = { host: "127.0.0.1", port: status.daemonEndpoints.kubeletEndpoint.Port, rejectUnauthorized: false };
    for (const request of [
      { path: "/containerLogs/default/web/main" },
      { path: "/exec/default/web/main", headers: { connection: "Upgrade", upgrade: "websocket" } },
    ]) {
      const [response] = await once(get({ ...target, ...request }), "response");
      expect(response.resume().statusCode).toBe(401);
    }
  });
});

test("the API server has refused none of its writes", () => {
  expect(warnings).toEqual([]);
});

test("it goes on after a restart of the API server, keeps to its options, and stops amid a command", async () => {
  Object.assign(options, { readyAfter: 500, completeAfter: 600_000, ignoreMissing: true });
  plane.pods.hold();
  const box = await namespaceWith(pod("early"));
  await box.waiting("early", "held back");
  await plane.stopApiServer();
  plane.pods.release();
  await plane.startApiServer();
  await box.reached("Pod", "early", "Ready");

  const began = Date.now();
  const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "absent" } }];
  await plane.install(pod("late", { volumes }), box.namespace);
  await box.reached("Pod", "late", "Ready");
  expect(Date.now() - began).toBeGreaterThanOrEqual(500);

  await plane.install(job("long", "Never"), box.namespace);
  await box.when("Job", "long", ({ ready }) => ready === 1);
  plane.pods.fail({ labels: { "job-name": "long" } });
  await box.when("Job", "long", ({ failed }) => failed > 0);

  const isCalled = new Promise((resolve) => {
    options.exec = () => new Promise(resolve);
  });
  const command = box.$({ reject: false })`kubectl -n ${box.namespace} exec late -- sleep infinity`;
  await isCalled;
  await plane.stop();
  await command;
});
