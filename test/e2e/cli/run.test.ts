import { once } from "node:events";
import { createServer } from "node:net";
import { describe, expect, test } from "vitest";
import { cluster, freshKind, sandbox } from "../support/cluster.ts";
import { coxswain, project, startOperator } from "../support/operator.ts";

const kind = await freshKind();
const HANDLER = `export default { reconcile({ log }) { log.info("hello", { level: "mine" }); } };`;
const NO_SERVERS = ["--health-probe-bind-address=0", "--metrics-bind-address=0"];

async function setUp(handler = HANDLER, watch = {}) {
  const box = await sandbox(kind);
  const cwd = project({ "watches.yaml": [{ ...box.gvk, handler: "handler.ts", ...watch }], "handler.ts": handler });
  return { box, cwd, env: { WATCH_NAMESPACE: box.namespace } };
}

describe.concurrent("coxswain run", () => {
  test("reconciles in the watched namespaces only, and logs JSON with the resource and run", async () => {
    const [{ box, cwd }, second, unwatched] = await Promise.all([setUp(), sandbox(kind), sandbox(kind)]);
    await unwatched.create("a");
    await using operator = await startOperator({
      cwd,
      env: { WATCH_NAMESPACE: `${box.namespace}, ${second.namespace},` },
    });
    await Promise.all([box, second].map((place) => place.create("a").then(() => place.reached("a"))));
    expect(await operator.logged("hello")).toMatchObject({
      level: "info",
      level_: "mine",
      ts: expect.stringMatching(/^\d{4}-.*Z$/),
      kind: "Widget",
      resource: expect.stringContaining("/a"),
      run: expect.any(String),
    });
    expect(await operator.metrics()).toContain('controller="widget-v1-controller"');
    expect((await unwatched.get("a")).status).toBeUndefined();
    expect(operator.logs()).toHaveLength(operator.output().trimEnd().split("\n").length);
  });

  test("takes ansible-operator's flags in Go's spelling", async () => {
    const handler = `export default { reconcile: ({ apply }) => apply({ apiVersion: "v1", kind: "ConfigMap" }) };`;
    const { box, ...setup } = await setUp(handler);
    const args = `--inject-owner-ref=false --leader-elect=false --enable-leader-election=false --enable-http2
      --leader-elect-resource-lock=leases --metrics-secure=false --reconcile-period 200ms --zap-log-level=2
      --zap-time-encoding=epoch --ansible-args='--tags=a' --ansible-verbosity=0 --ansible-log-events=Nothing
      --max-concurrent-reconciles=3 --graceful-shutdown-timeout=1m`.split(/\s+/);
    await using operator = await startOperator({ ...setup, args });
    await box.create("a");
    await operator.until("a resync", async () => (await operator.why("widget/a", "--json")).stdout.includes("resync"));
    await box.reached("a");
    expect((await box.read("ConfigMap", "a")).metadata.ownerReferences).toBeUndefined();
    expect(await operator.metrics()).toMatch(/max_concurrent_reconciles\{.*\} 3/);
    expect(operator.logs()[0].ts).toBeTypeOf("number");
  });

  test("is healthy without its CRD, says what it lacks, and is ready once that comes", async () => {
    const group = `late-${await cluster.createNamespace()}.example.com`;
    const { box: _, ...setup } = await setUp(HANDLER, { group, kind: "Late" });
    await using operator = await startOperator({ ...setup, waitFor: "/healthz" });
    await operator.logged("has started");
    const answer = await operator.probe("/readyz");
    expect([answer.status, await answer.text()]).toEqual([503, expect.stringContaining("Late")]);
    await freshKind({ group, kind: "Late" });
    await operator.until("it is ready", async () => (await operator.probe("/readyz")).ok);
  });

  test("lets a run end after SIGTERM, and exits with 0", async () => {
    const { box, ...setup } = await setUp(`export default { async reconcile({ log, get }) {
      log.info("waiting");
      while (!(await get({ apiVersion: "v1", kind: "ConfigMap", name: "go" }))) await new Promise((r) => setTimeout(r, 50));
    } };`);
    const operator = await startOperator(setup);
    await box.create("a");
    await operator.logged("waiting");
    const exitCode = operator.stop();
    await operator.logged("is stopping");
    expect((await operator.probe("/readyz")).status).toBe(503);
    await cluster.install({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "go" } }, box.namespace);
    expect(await exitCode).toBe(0);
    await box.reached("a");
  });

  test("writes readable lines on request, without the control characters of a message", async () => {
    const { box, ...setup } = await setUp(`export default { reconcile: ({ log }) => log.warn("a\\x1b[2Jb") };`);
    await using operator = await startOperator({ ...setup, args: ["--zap-encoder=console"] });
    await box.create("a");
    await operator.until("the line", () =>
      /^\d\d:\d\d:\d\d warn {2}Widget \S+\/a a\\x1b\[2Jb run=/m.test(operator.output()),
    );
    expect(operator.output()).not.toContain("\x1b");
  });

  test("names the flag of a port that is taken", async () => {
    const server = createServer().listen(0, "127.0.0.1");
    await once(server, "listening");
    const address = `--metrics-addr=127.0.0.1:${server.address().port}`;
    const { exitCode, stderr } = await coxswain(["run", ...NO_SERVERS, address], { cwd: (await setUp()).cwd });
    server.close();
    expect([exitCode, stderr]).toEqual([1, expect.stringMatching(/the port is taken.*--metrics-bind-address/)]);
  });

  test("logs every problem of watches.yaml, and exits with 1", async () => {
    const cwd = project({ "watches.yaml": "- version: v1\n  kind: A\n  role: absent\n  timeout: soon\n" });
    const { exitCode, stderr } = await coxswain(["run", ...NO_SERVERS], { cwd });
    expect(exitCode).toBe(1);
    expect(stderr.split("\n").map((line) => JSON.parse(line).msg)).toEqual([
      './watches.yaml:3:3: the role "absent" does not exist',
      './watches.yaml:4:3: timeout cannot be "soon"',
    ]);
  });

  test.each(["--reconcile-period=5", "--inject-owner-ref=maybe", "--proxy-port=70000", "--metrics-addr=x", "--nope"])(
    "refuses %s with exit code 2",
    async (flag) => {
      const { exitCode, stderr } = await coxswain(["run", flag], { cwd: project() });
      expect([exitCode, stderr]).toEqual([2, expect.stringContaining(flag.split("=")[0])]);
    },
  );
});
