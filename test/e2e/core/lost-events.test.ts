import { beforeAll, describe, expect, test } from "vitest";
import { client, cluster, conditionOf, freshKind, sandbox, until } from "../support/cluster.ts";
import {
  accountWith,
  answer,
  configMap,
  configMapIn,
  editAsSomeone,
  gate,
  leadingWhile,
  nameOf,
  operate,
  rbac,
  typesOf,
} from "./harness.ts";

let kind: Awaited<ReturnType<typeof freshKind>>;
let parts: typeof kind;
beforeAll(async () => {
  [kind, parts] = await Promise.all([freshKind(), freshKind({ kind: "Part" })]);
});

const DEFINITION = { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" };
const pathOf = (box, name) => `/api/v1/namespaces/${box.namespace}/configmaps/${name}`;
// The API server takes minutes over much deeper ones, so those are in the unit tests.
const nested = (levels) => `${"[".repeat(levels)}1${"]".repeat(levels)}`;

/** A merge patch as text, since JSON.stringify could not write some of these. */
async function patchSpec({ apiVersion, plural }, namespace, name, spec: string) {
  const path = `/apis/${apiVersion}/namespaces/${namespace}/${plural}/${name}`;
  const headers = { "content-type": "application/merge-patch+json" };
  const { status, body } = await client.transport({ method: "PATCH", path, headers, body: `{"spec":${spec}}` });
  body.resume();
  expect(status).toBe(200);
}

/** Serves a kind of `freshKind` in exactly these versions. */
async function serveVersions({ plural, group }, served: string[]) {
  const ref = { ...DEFINITION, name: `${plural}.${group}` };
  const [stored] = (await client.get(ref)).spec.versions;
  const versions = ["v1", "v2"].map((name) => ({
    ...stored,
    name,
    storage: name === "v1",
    served: served.includes(name),
  }));
  const { spec } = await client.get(ref);
  await cluster.install({ ...DEFINITION, metadata: { name: ref.name }, spec: { ...spec, versions } });
}

describe.concurrent("an object with a finalizer that a run deletes", () => {
  const held = configMap("x", {}, { finalizers: ["example.com/hold"] });
  const ref = { apiVersion: "v1", kind: "ConfigMap", name: "x" };
  const release = (box) => client.patch(configMapIn(box, "x"), { metadata: { finalizers: null } });

  /** What kubectl sends to wait, be it for a deletion or for a condition. */
  const findAndWatch = async (client, { namespace }) => {
    await client.get(ref);
    await client.list({ ...ref, namespace, fieldSelector: "metadata.name=x" });
  };

  /** The second run deletes it, and goes on with `then`. */
  async function deleteAnd(context, then) {
    const box = await sandbox(kind);
    const operating = await operate(context, box, {
      async script(run) {
        if (!typesOf(run).includes("changed")) return run.client.apply(held);
        await run.client.delete(ref);
        await then(run.client, box, operating);
      },
    });
    await box.create("a").then(() => operating.ran("a"));
    await box.patch("a", { spec: { reset: 1 } }).then(() => operating.ran("a", 2));
    return { box, ...operating };
  }

  test.for([
    ["applies", (client) => client.apply(held)],
    ["patches", (client) => client.patch(ref, { data: { a: "1" } })],
    ["fails to create", (client) => client.create(held).catch(() => {})],
    ["finds", (client) => client.get(ref)],
    ["finds and watches for something else", findAndWatch],
  ])("and then %s is a reason when it goes", async ([, then], context) => {
    const { box, ran } = await deleteAnd(context, then);
    await release(box);
    expect((await ran("a", 3)).reasons).toMatchObject([{ type: "dependent", event: "delete", object: { name: "x" } }]);
    expect((await box.read("ConfigMap", "x")).metadata.deletionTimestamp).toBeUndefined();
  });

  test("and applies is a reason also when it goes before the run ends", async (context) => {
    const { ran } = await deleteAnd(context, async (client, box, { why }) => {
      await client.apply(held);
      await release(box);
      // The deletion and the removal.
      await until("the removal", () => why("a").ignored[0]?.count === 2);
    });
    expect((await ran("a", 3)).reasons).toMatchObject([{ type: "dependent", event: "delete" }]);
  });

  test.for([
    ["leaves", async () => {}],
    ["only lists", (client, { namespace }) => client.list({ ...ref, namespace })],
    ["patches the finalizers of", (client) => client.patch(ref, { metadata: { finalizers: ["example.com/hold"] } })],
  ])("and %s is no reason when it goes", async ([, then], context) => {
    const { box, ignored, runs } = await deleteAnd(context, then);
    await release(box);
    await ignored("a", "own-write", 2);
    expect(runs).toHaveLength(2);
  });

  test.for([
    ["by gets", (client) => until("its removal", async () => !(await client.get(ref)))],
    ["on a watch", async () => {}],
    [
      "for a successor",
      (run, { namespace }) => client.create(configMap("x", {}, { namespace })).then(() => run.get(ref)),
    ],
  ])("and sees go, %s, is no reason", async ([, see], context) => {
    const { ignored, runs } = await deleteAnd(context, async (client, box) => {
      await findAndWatch(client, box);
      await release(box);
      await see(client, box);
    });
    await ignored("a", "own-write", 2);
    expect(runs).toHaveLength(2);
  });
});

test.concurrent("with startup: ignore, dependents are watched after a restart", async (context) => {
  const box = await sandbox(kind);
  const setup = { watch: { startup: "ignore" }, script: ({ client }) => client.apply(configMap("x")) };
  const first = await operate(context, box, setup);
  await first.watching();
  await box.create("a").then(() => first.ran("a"));
  await first.operator.stop();
  const { watching, runs } = await operate(context, box, setup);
  await watching();
  await client.delete(configMapIn(box, "x"));
  await until("the repair", () => box.read("ConfigMap", "x"), { timeout: 60_000 });
  expect(runs.map(typesOf)).toEqual([["dependent"]]);
});

describe.concurrent("an odd object", () => {
  const ODD_SPECS = [
    ["a huge key", JSON.stringify({ ["k".repeat(100_000)]: Array(6000).fill(1) })],
    ["deep nesting", `{"x":${nested(1100)}}`],
  ];

  test.for(ODD_SPECS)("with %s, as a dependent, is a reason without paths", async ([, spec], context) => {
    const box = await sandbox(kind);
    const part = (name) => ({ apiVersion: parts.apiVersion, kind: parts.kind, metadata: { name } });
    const { ran, lines } = await operate(context, box, {
      script: (run) => typesOf(run).includes("created") && run.client.create(part(nameOf(run))),
    });
    await Promise.all(["odd", "plain"].map((name) => box.create(name).then(() => ran(name))));
    await patchSpec(parts, box.namespace, "odd", spec);
    expect((await ran("odd", 2)).reasons).toEqual([{ type: "dependent", event: "update", object: expect.anything() }]);
    await client.delete({ ...part(), namespace: box.namespace, name: "plain" });
    expect(typesOf(await ran("plain", 2))).toEqual(["dependent"]);
    expect(lines.filter((line) => !line.startsWith("info"))).toEqual([]);
  });

  test("with deep nesting, as a resource, fails with a message and harms no other", async (context) => {
    const box = await sandbox(kind);
    const triggers = [{ version: "v1", kind: "Secret", selectorFrom: "spec" }];
    const { ran, why } = await operate(context, box, { watch: { triggers } });
    await box.create("deep").then(() => ran("deep"));
    await patchSpec(kind, box.namespace, "deep", `{"x":${nested(1100)}}`);
    await box.create("plain").then(() => ran("plain"));
    await until("the failure", () => why("deep").runs[0].result === "failed");
    expect(why("deep").runs[0].message).toBe("The resource is nested over 1000 levels deep");
    await patchSpec(kind, box.namespace, "deep", '{"x":1}');
    expect(typesOf(await ran("deep", 2))).toEqual(["changed"]);
  });
});

describe.concurrent("versions of a kind", () => {
  test("that are both watched never run one object at once, and do not wake each other", async (context) => {
    const box = await sandbox();
    await serveVersions(box, ["v1", "v2"]);
    const log = [];
    const { operator, runs } = await operate(context, box, {
      watches: [{ version: "v2" }],
      async script({ client, object }) {
        log.push("begin");
        await until("both to be due", () => explanations().filter(({ runs, next }) => runs[0] || next).length === 2);
        await client.apply(configMap("x", { by: object.apiVersion }));
        log.push("end");
      },
    });
    const explanations = () => operator.explain({ kind: box.kind, name: "a" });
    await box.create("a");
    const lastWriteWasJudged = ({ ignored }) => ignored.some(({ cause, paths }) => cause === "own-write" && paths);
    await until("both to have judged the last write", () => explanations().filter(lastWriteWasJudged).length === 2);
    expect([log, runs.length]).toEqual([["begin", "end", "begin", "end"], 2]);
  });

  test("that is no longer served gives way, for dependents, to one that is", async (context) => {
    const [box, moving] = await Promise.all([sandbox(kind), freshKind({ kind: "Part" })]);
    const part = { apiVersion: moving.apiVersion, kind: moving.kind, metadata: { name: "x" } };
    const { ran, runs } = await operate(context, box, {
      script: (run) => typesOf(run).includes("created") && run.client.create(part),
    });
    await box.create("a").then(() => ran("a"));
    await serveVersions(moving, ["v2"]);
    // For what may have happened between the two watches.
    await ran("a", 2);
    await client.delete({ apiVersion: `${moving.group}/v2`, kind: moving.kind, namespace: box.namespace, name: "x" });
    await until("a run for the deletion", () => runs.at(-1).reasons[0].event === "delete");
  });
});

test.concurrent("a change between a read and the first list that follows it is a reason", async (context) => {
  const box = await sandbox(kind);
  const owned = async (name) => {
    const ownerReferences = [{ ...box.ref(name), namespace: undefined, uid: (await box.create(name)).metadata.uid }];
    await client.create(configMap(name, {}, { namespace: box.namespace, ownerReferences }));
  };
  await Promise.all([owned("slow"), owned("quick")]);
  const [changed, listed] = [gate(), gate()];
  const intercept = (next) => async (request) => {
    const response = await next(request);
    if (request.path !== pathOf(box, "slow") || runsOf("slow").length > 1) return response;
    await editAsSomeone(request.path, { data: { a: "1" } });
    changed.open();
    return listed.opened.then(() => response);
  };
  const { ran, runsOf } = await operate(context, box, {
    options: { intercept },
    async script(run) {
      if (nameOf(run) === "quick") await changed.opened;
      await run.client.get(configMapIn(box, nameOf(run)));
      listed.open();
    },
  });
  expect(typesOf(await ran("slow", 2))).toEqual(["dependent"]);
  expect(runsOf("quick")).toHaveLength(1);
});

test.concurrent("a change is put down to the manager of its path, and a removal to nobody", async (context) => {
  const box = await sandbox(kind);
  const { ran } = await operate(context, box, {
    script: (run) => typesOf(run).includes("created") && run.client.create(configMap("x", { a: "1" })),
  });
  await box.create("a").then(() => ran("a"));
  // The creator is left with an empty claim of `data`, and most likely with the same time.
  await editAsSomeone(pathOf(box, "x"), { data: { a: "2" } });
  expect((await ran("a", 2)).reasons).toMatchObject([{ paths: ["data.a"], manager: "someone" }]);
  await editAsSomeone(pathOf(box, "x"), { data: { b: "1" } });
  await ran("a", 3);
  await editAsSomeone(pathOf(box, "x"), { data: { a: null } });
  expect((await ran("a", 4)).reasons[0]).not.toHaveProperty("manager");
});

describe.concurrent("the checkpoint", () => {
  test("keeps a requeue after an infinite time", async (context) => {
    const box = await sandbox(kind);
    const setup = { watch: { startup: "changed" }, script: () => ({ ok: true, requeueAfter: Infinity }) };
    const first = await operate(context, box, setup);
    await box.create("a").then(() => first.ran("a"));
    await first.operator.stop();
    const { watching, why, warnings } = await operate(context, box, setup);
    await watching();
    expect([why("a").ignored[0]?.cause, why("a").next.reasons, warnings()]).toEqual([
      "startup",
      [{ type: "requeue" }],
      [],
    ]);
  });

  test("has no entry for a resource whose dependent could not be listed yet", async (context) => {
    const box = await sandbox(kind);
    const script = ({ client }) => client.apply({ apiVersion: "v1", kind: "Secret", metadata: { name: "x" } });
    const intercept = (next) => (request) =>
      request.path.includes("/secrets?limit") ? answer(500, {}) : next(request);
    const first = await operate(context, box, { watch: { startup: "changed" }, script, options: { intercept } });
    await box.create("a").then(() => first.ran("a"));
    await first.operator.stop();
    await client.delete({ apiVersion: "v1", kind: "Secret", namespace: box.namespace, name: "x" });
    const { watching, why } = await operate(context, box, { watch: { startup: "changed" }, script });
    await watching();
    expect(why("a").ignored).toEqual([]);
    await until("the repair", () => box.read("Secret", "x"));
  });

  test("is not written by a replica that lost its Lease during a 429", async (context) => {
    const box = await sandbox(kind);
    let holds = true;
    const leadership = leadingWhile(() => holds);
    const retried = gate();
    const intercept = (next) => (request) => {
      if (request.method !== "PATCH" || !request.path.includes("/configmaps/")) return next(request);
      if (!holds) return next(request).finally(retried.open);
      holds = false;
      return answer(429, {}, { "retry-after": "0" });
    };
    await operate(context, box, { watch: { startup: "changed" }, options: { leadership, intercept } });
    await box.create("a");
    await retried.opened;
    expect(await client.list({ ...configMapIn(box), labelSelector: "coxswain/checkpoint" })).toEqual([]);
  });
});

test.concurrent("a resource that leaves the selector in its run is told how that ended", async (context) => {
  const box = await sandbox(kind);
  const { why, operator, runs } = await operate(context, box, {
    watch: { selector: { matchLabels: { tier: "gold" } } },
    runner: { startsProcesses: true },
    async script() {
      await box.patch("a", { metadata: { labels: null } });
      await until("the operator to see that", () => !why("a"));
    },
  });
  await box.create("a", {}, { labels: { tier: "gold" } });
  await until("the run", () => runs.length === 1 && !why("a"));
  await operator.stop();
  expect(conditionOf(await box.get("a"), "Running").reason).toBe("Successful");
});

test.concurrent("no informer starts once the operator has stopped", async (context) => {
  const box = await sandbox(kind);
  const setup = { watch: { startup: "changed" }, script: ({ client }) => client.apply(configMap("x")) };
  const first = await operate(context, box, setup);
  await box.create("a").then(() => first.ran("a"));
  await first.operator.stop();

  const [loading, stopped, decided] = [gate(), gate(), gate()];
  const late = [];
  const intercept = (next) => async (request) => {
    if (!request.path.includes("coxswain%2Fcheckpoint")) {
      if (late.isRecording) late.push(request.path);
      return next(request);
    }
    const stored = await client.request(request);
    loading.open();
    await stopped.opened;
    setTimeout(decided.open, 200);
    return answer(200, stored);
  };
  const { operator } = await operate(context, box, { ...setup, options: { intercept } });
  await loading.opened;
  await operator.stop();
  late.isRecording = true;
  stopped.open();
  await decided.opened;
  expect([...late]).toEqual([]);
});

test.concurrent("of a deleted resource, nothing waits for a kind that may not be listed", async (context) => {
  const box = await sandbox(kind);
  const cluster = await accountWith(box, [{ apiGroups: [""], resources: ["configmaps"], verbs: ["create"] }]);
  const { ran, runsOf, why } = await operate(context, box, {
    options: { cluster },
    script: ({ client, object }) =>
      object.spec.writes && client.create(configMap(undefined, {}, { generateName: "x-" })),
  });
  for (const name of ["a", "b"]) await box.create(name, { writes: true }).then(() => ran(name));
  await box.delete("a");
  await until("a to be forgotten", () => !why("a"));
  // Or the garbage collector could give the namesake a true reason.
  for (const { metadata } of await client.list(configMapIn(box))) await client.delete(configMapIn(box, metadata.name));
  await box.create("a").then(() => ran("a", 2));
  const rules = [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }];
  await client.patch({ ...rbac, kind: "Role", namespace: box.namespace, name: "operator" }, { rules });
  expect(typesOf(await ran("b", 2))).toEqual(["dependent"]);
  expect([runsOf("a").length, why("a").next.reasons]).toEqual([2, [{ type: "resync" }]]);
});
