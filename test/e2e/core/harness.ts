import { Readable } from "node:stream";
import { createOperator, type OperatorOptions, type Outcome, type Run, type RunnerPlugin } from "@coxswain/core";
import { resolveWatches } from "@coxswain/watches";
import type { TestContext } from "vitest";
import { client, cluster, type sandbox, until } from "../support/cluster.ts";

export type Box = Awaited<ReturnType<typeof sandbox>>;
export type Script = (run: Run) => Promise<Outcome | unknown> | Outcome | unknown;

export interface Setup {
  /** Keys of the watch. */
  watch?: Record<string, unknown>;
  /** Further watches, with the same runner. */
  watches?: Record<string, unknown>[];
  /** What each run does. It succeeds unless this throws or returns an outcome. */
  script?: Script;
  options?: Partial<OperatorOptions>;
  runner?: Record<string, unknown>;
}

/** Starts an operator in this process on the sandbox's kind and namespace, with a runner that records its runs. */
export async function operate(context: TestContext, box: Box, setup: Setup = {}) {
  const { watch, watches = [], script, options, runner } = setup;
  const runs: Run[] = [];
  const lines: string[] = [];
  const plugin: RunnerPlugin = {
    contract: 1,
    name: "scripted",
    options: { "~standard": { version: 1, vendor: "test", validate: (value) => ({ value }) } },
    create: () => ({
      fingerprint: "1",
      ...runner,
      async run(run) {
        runs.push(run);
        const result = await script?.(run);
        return typeof (result as Outcome)?.ok === "boolean" ? (result as Outcome) : { ok: true };
      },
    }),
  };
  const record = (level: string) => (message: string, fields?: object) =>
    void lines.push(`${level} ${message} ${JSON.stringify(fields ?? {})}`);
  const log = { debug() {}, info: record("info"), warn: record("warn"), error: record("error"), child: () => log };
  const operator = createOperator({
    watches: resolveWatches(
      [watch, ...watches].map((keys) => ({ ...box.gvk, runner: "scripted", ...keys })),
      { env: {}, cwd: "." },
    ),
    runners: [plugin],
    cluster: { ...cluster.config, namespace: box.namespace },
    namespaces: [box.namespace],
    shutdownTimeout: 2000,
    log,
    ...options,
  });
  context.onTestFinished(() => operator.stop());
  await operator.start();

  const kind = (watch?.kind as string) ?? box.kind;
  const why = (name: string) => operator.explain({ kind, name })[0];
  const runsOf = (name: string) => runs.filter((run) => run.object.metadata.name === name);
  const isIdle = (name: string) => {
    const { runs = [], next } = why(name) ?? {};
    return runs[0]?.result !== "running" && (!next || Date.parse(next.dueAt) > Date.now() + 600_000);
  };
  return {
    operator,
    runs,
    lines,
    why,
    runsOf,
    warnings: () => lines.filter((line) => line.startsWith("warn")),
    /** Waits until the start-up decision has been made for every resource. */
    watching: () => until("the watch", () => lines.some((line) => line.startsWith("info Watching"))),
    /** Waits until the resource has had `count` runs and has none waiting, and returns the last. */
    ran: (name: string, count = 1) =>
      until(`run ${count} of ${name}`, () => runsOf(name).length >= count && isIdle(name) && runsOf(name).at(-1)),
    /** Waits until that many events have been judged to be no reason: the proof that a run will not come. */
    ignored: (name: string, cause: string, count = 1) =>
      until(`${count} events of ${name} ignored as ${cause}`, () => {
        const alike = why(name)?.ignored.filter((event) => event.cause === cause) ?? [];
        return alike.reduce((sum, event) => sum + event.count, 0) >= count && isIdle(name) && alike;
      }),
  };
}

export function configMap(name: string, data: Record<string, string> = {}, metadata: object = {}) {
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { name, ...metadata }, data };
}

export function deployment(name: string, replicas = 1) {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name: "web", image: "nginx:1.27" }] } };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name },
    spec: { replicas, selector: { matchLabels: labels }, template },
  };
}

/** Patches an object as the field manager `someone`. */
export function editAsSomeone(path: string, patch: object) {
  const headers = { "content-type": "application/merge-patch+json" };
  return client.request({
    method: "PATCH",
    path: `${path}?fieldManager=someone`,
    headers,
    body: JSON.stringify(patch),
  });
}

/** A promise that the test opens, to hold a run at a known point. */
export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

export const typesOf = (run: Run) => run.reasons.map(({ type }) => type);
export const nameOf = (run: Run) => run.object.metadata.name;

/** Runs `script` for one new resource, `a`, and returns that run. What the script throws fails the test. */
export async function runOnly(context: TestContext, box: Box, script: Script, setup: Setup = {}): Promise<Run> {
  let result: Promise<unknown> | undefined;
  const { runs } = await operate(context, box, {
    ...setup,
    script: (run) => (result ??= Promise.resolve(script(run))),
  });
  await box.create("a");
  await until("the run", () => result !== undefined);
  await result;
  return runs[0] as Run;
}

export async function ownerNames(box: Box, name: string, kind = "ConfigMap", apiVersion = "v1") {
  const object = await box.read(kind, name, apiVersion);
  return (object.metadata.ownerReferences ?? []).map((owner) => owner.name);
}

export const rbac = { apiVersion: "rbac.authorization.k8s.io/v1" };

/** An account that may run the kind in the sandbox, and has `rules` besides. */
export async function accountWith(box: Box, rules: object[], ownVerbs = ["*"]) {
  const metadata = { name: "operator", namespace: box.namespace };
  const own = { apiGroups: [box.group], resources: ["*"], verbs: ownVerbs };
  await client.create({ ...rbac, kind: "Role", metadata, rules: [own, ...rules] });
  const subjects = [{ kind: "ServiceAccount", ...metadata }];
  await client.create({
    ...rbac,
    kind: "RoleBinding",
    metadata,
    subjects,
    roleRef: { kind: "Role", name: "operator" },
  });
  return (await cluster.serviceAccount(box.namespace, "operator")).config;
}

/** An answer that the API server could give, for a fault that it cannot be made to produce. */
export function answer(status: number, body: unknown, headers = {}) {
  const bytes = Buffer.from(`${JSON.stringify(body)}\n`);
  return { status, headers: { "content-type": "application/json", ...headers }, body: Readable.from([bytes]) };
}

export const configMapIn = ({ namespace }: Box, name: string) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  namespace,
  name,
});

/** A value for `leadership`: one shard, held for as long as the test says. */
export const leadingWhile = (holds: () => boolean) => () => ({
  shards: 1,
  start: (duty) => duty.begin(0),
  holds,
  holderOf: () => undefined,
  async stop() {},
});
