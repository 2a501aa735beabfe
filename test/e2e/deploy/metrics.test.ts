import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:http2";
import { join } from "node:path";
import { readManifests } from "@coxswain/core/testing";
import { parser } from "@prometheus-io/lezer-promql";
import { generate } from "selfsigned";
import { beforeAll, describe, expect, test } from "vitest";
import { client, sandbox, until } from "../support/cluster.ts";
import { coxswain, project, startOperator } from "../support/operator.ts";
import { scrape } from "./scrape.ts";

const MONITORING = join(import.meta.dirname, "../../../deploy/monitoring");
const box = await sandbox();
const env = { WATCH_NAMESPACE: box.namespace };
const cwd = project({
  "watches.yaml": [{ ...box.gvk, playbook: "play.yml" }],
  "play.yml": [{ hosts: "localhost", gather_facts: false, tasks: [{ name: "Check", assert: { that: "fine" } }] }],
});
const idle = project({
  "watches.yaml": [{ ...box.gvk, handler: "./idle.js" }],
  "idle.js": "export default { reconcile() {} };",
});

describe("the metrics of a leader", () => {
  let served = "";
  beforeAll(async () => {
    const args = ["--leader-elect", "--leader-election-id=test", `--leader-election-namespace=${box.namespace}`];
    await using operator = await startOperator({ cwd, env, args: [...args, "--resource-metrics"] });
    await Promise.all([box.create("good", { fine: true }), box.create("bad", { fine: false })]);
    await Promise.all([box.reached("good"), box.reached("bad", "Failure")]);
    await client.patch(box.ref("good"), { metadata: { labels: { no: "reason" } } });
    served = await until("all series", async () => {
      const text = await operator.metrics();
      return ['cause="metadata-only"', '"succeeded"', '"failed"'].every((part) => text.includes(part)) && text;
    });
  });

  const gvk = `GVK="${box.apiVersion}, Kind=Widget"`;
  const controller = 'controller="widget-v1-controller"';
  const queue = `name="widget-v1-controller",${controller}`;
  test.for([
    "ansible_operator_build_info{",
    `ansible_operator_reconcile_result{${gvk},result="succeeded"} 1`,
    `ansible_operator_reconcile_result{${gvk},result="failed"}`,
    `ansible_operator_reconciles_bucket{le="+Inf",${gvk}}`,
    `controller_runtime_reconcile_total{${controller},result="success"} 0`,
    `controller_runtime_reconcile_total{${controller},result="requeue_after"} 1`,
    `controller_runtime_terminal_reconcile_errors_total{${controller}} 0`,
    `controller_runtime_reconcile_panics_total{${controller}} 0`,
    ...["0.025", "0.64", "2.5"].map((bound) => `ansible_operator_reconciles_bucket{le="${bound}",${gvk}}`),
    ...["0.64", "1.75", "60"].map((le) => `controller_runtime_reconcile_time_seconds_bucket{le="${le}",${controller}}`),
    ...["0.001", "0.64", "10"].map((bound) => `workqueue_queue_duration_seconds_bucket{le="${bound}",${queue}}`),
    `workqueue_unfinished_work_seconds{${queue}}`,
    `controller_runtime_reconcile_errors_total{${controller}}`,
    `controller_runtime_reconcile_time_seconds_count{${controller}}`,
    `controller_runtime_active_workers{${controller}}`,
    `controller_runtime_max_concurrent_reconciles{${controller}}`,
    `workqueue_depth{${queue}}`,
    `workqueue_adds_total{${queue}}`,
    `workqueue_retries_total{${queue}}`,
    `workqueue_queue_duration_seconds_count{${queue}}`,
    `workqueue_work_duration_seconds_count{${queue}}`,
    `workqueue_longest_running_processor_seconds{${queue}}`,
    'rest_client_requests_total{code="200",host="127.0.0.1:',
    'leader_election_master_status{name="test"} 1',
  ])("include ansible-operator's series %#", (series) => {
    expect(served).toContain(`\n${series}`);
  });

  /** What a query names that is not served, and where it does not parse. */
  function faultsOf(query: string): string[] {
    const found: Record<string, string[]> = { Identifier: [], LabelName: [], "⚠": [] };
    parser.parse(query).iterate({ enter: ({ name, from, to }) => void found[name]?.push(query.slice(from, to)) });
    const lines = served.split("\n");
    const own = lines.filter((line) => found.Identifier.includes(line.split(/[{ ]/)[0]));
    // A counter of something rare has no series yet, and then any metric's labels must do.
    const series = own.length > 0 ? own : lines;
    const exists = (name: string) =>
      lines.some((line) => line.startsWith(`# TYPE ${name} counter`) || line.split(/[{ ]/)[0] === name);
    const labels = ["job", "namespace", "instance", ...series.flatMap((line) => line.match(/\w+(?==")/g) ?? [])];
    return [
      ...found["⚠"].map((text) => `cannot parse at "${text}"`),
      ...found.Identifier.filter((name) => !exists(name)),
      ...found.LabelName.filter((label) => !labels.includes(label)),
    ];
  }

  test("are all that the dashboard and the alerts ask for", async () => {
    const dashboard = JSON.parse(readFileSync(join(MONITORING, "dashboard.json"), "utf8"));
    const [{ spec }] = await readManifests(join(MONITORING, "alerts.yaml"));
    const queries = [
      ...dashboard.panels.flatMap(({ targets }) =>
        targets.map(({ expr }) => expr.replaceAll("$__rate_interval", "5m")),
      ),
      ...dashboard.templating.list
        .slice(1)
        .map(({ query }) => query.replace(/^label_values\((.*), (\w+)\)$/, "sum by ($2) ($1)")),
      ...spec.groups.flatMap(({ rules }) => rules.map(({ expr }) => expr)),
    ];
    expect(queries.length).toBeGreaterThan(20);
    for (const query of queries) expect(faultsOf(query), query).toEqual([]);
    expect(served).toContain('priority="fresh"');
    expect(faultsOf("sum by (colour) (workqueue_depth + queue_depth)")).toEqual(["queue_depth", "colour"]);
    expect(faultsOf("rate(workqueue_depth[5m]")).toHaveLength(1);
  });
});

describe.concurrent("--metrics-secure", () => {
  const protocolOf = async (port: number) => {
    const session = connect(`https://127.0.0.1:${port}`, { rejectUnauthorized: false }).on("error", () => {});
    const [headers] = await once(session.request({ ":path": "/metrics" }).resume(), "response").catch(() => []);
    session.destroy();
    return headers?.[":status"] === 200 ? "h2" : "http/1.1";
  };

  test("signs its own certificate, and speaks neither plain HTTP nor HTTP/2", async () => {
    await using operator = await startOperator({ cwd: idle, env, args: ["--metrics-secure"] });
    expect(await scrape(operator.metricsPort)).toMatchObject({ status: 200, subject: "localhost" });
    expect(await protocolOf(operator.metricsPort)).toBe("http/1.1");
    await expect(operator.metrics()).rejects.toThrow();
  });

  test("serves a mounted certificate and its renewal, also over HTTP/2", async () => {
    const folder = "k8s-metrics-server/serving-certs";
    const TMPDIR = project({ [`${folder}/tls.crt`]: "" });
    const mount = async (name: string) => {
      const pair = await generate([{ name: "commonName", value: name }], { keyType: "ec", algorithm: "sha256" });
      writeFileSync(join(TMPDIR, folder, "tls.crt"), pair.cert);
      writeFileSync(join(TMPDIR, folder, "tls.key"), pair.private);
    };
    await mount("first");
    const args = ["--metrics-secure", "--enable-http2"];
    const operator = await startOperator({ cwd: idle, env: { ...env, TMPDIR }, args });
    expect(await scrape(operator.metricsPort)).toMatchObject({ status: 200, subject: "first" });
    expect(await protocolOf(operator.metricsPort)).toBe("h2");
    await mount("second");
    await until("the new certificate", async () => (await scrape(operator.metricsPort)).subject === "second");
    expect(await operator.stop()).toBe(0);
  });

  test("is needed for --metrics-require-rbac", async () => {
    const args = ["run", "--health-probe-bind-address=0", "--metrics-require-rbac"];
    const { exitCode, all } = await coxswain(args, { cwd: idle, all: true });
    expect(all).toContain("--metrics-require-rbac needs --metrics-secure");
    expect(exitCode).toBe(1);
  });
});
