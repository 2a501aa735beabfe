import { beforeAll, describe, expect, test } from "vitest";
import { client, freshKind, sandbox, until } from "../support/cluster.ts";
import { configMap, editAsSomeone, gate, nameOf, operate, typesOf } from "./harness.ts";

let kind: Awaited<ReturnType<typeof freshKind>>;
beforeAll(async () => {
  kind = await freshKind();
});
const settings = (run) => run.client.apply(configMap(nameOf(run), { title: "Blog" }));
const changed = (rest = {}) => ({ script: settings, ...rest, watch: { startup: "changed", ...rest.watch } });
const checkpoints = (box) =>
  client.list({ apiVersion: "v1", kind: "ConfigMap", namespace: box.namespace, labelSelector: "coxswain/checkpoint" });

/** Creates the resources, lets an operator run each once, and stops it. */
async function settle(context, box, names, setup) {
  const { operator, ran } = await operate(context, box, setup);
  await Promise.all(names.map((name) => box.create(name, { secretName: name }).then(() => ran(name))));
  await operator.stop();
}

/** Starts an operator again, and returns which resources it ran and why. */
async function restart(context, box, names, setup) {
  const operating = await operate(context, box, setup);
  await operating.watching();
  const isDone = (name) =>
    operating.why(name).runs[0]?.duration !== undefined ||
    operating.why(name).ignored.some(({ cause }) => cause === "startup");
  await until("a verdict on each", () => names.every(isDone));
  return { ...operating, replayed: operating.runs.map((run) => `${nameOf(run)} ${typesOf(run)[0]}`).sort() };
}

describe.concurrent("startup: changed", () => {
  test("runs exactly those touched while it was down, and watches the dependents of the rest", async (context) => {
    const box = await sandbox(kind);
    const setup = changed({ watch: { triggers: [{ version: "v1", kind: "Secret", nameFrom: "spec.secretName" }] } });
    const names = ["same", "labelled", "spec", "edited", "deleted", "trigger", "asked", "remade"];
    await settle(context, box, names, setup);
    const dependent = (name) => ({ apiVersion: "v1", kind: "ConfigMap", namespace: box.namespace, name });
    await box.patch("labelled", { metadata: { labels: { x: "y" } } });
    await box.patch("spec", { spec: { size: 2 } });
    await box.patch("asked", { metadata: { annotations: { "coxswain/run-now": "1" } } });
    await editAsSomeone(`/api/v1/namespaces/${box.namespace}/configmaps/edited`, { data: { title: "Defaced" } });
    await client.delete(dependent("deleted"));
    await client.create({ apiVersion: "v1", kind: "Secret", metadata: { name: "trigger", namespace: box.namespace } });
    await client.delete(box.ref("remade"));
    await Promise.all([box.create("remade", { secretName: "remade" }), box.create("new")]);

    const { replayed, ran } = await restart(context, box, [...names, "new"], setup);
    const expected = ["asked", "deleted", "edited", "spec", "trigger"].map((name) => `${name} downtime`);
    // The garbage collector may take the former namesake's ConfigMap at any time.
    expect(replayed.filter((line) => line !== "remade dependent")).toEqual(
      [...expected, "new created", "remade created"].sort(),
    );
    await client.delete(dependent("same"));
    expect(typesOf(await ran("same"))).toEqual(["dependent"]);
  });

  test("runs all after a change of the code or the watch", async (context) => {
    const box = await sandbox(kind);
    await settle(context, box, ["a"], changed());
    const runner = { fingerprint: "2" };
    for (const [setup, expected] of [
      [changed(), []],
      [changed({ runner }), ["a downtime"]],
      [changed({ runner, watch: { vars: { size: 2 } } }), ["a downtime"]],
    ]) {
      const { replayed, operator } = await restart(context, box, ["a"], setup);
      await operator.stop();
      expect(replayed).toEqual(expected);
    }
  });

  test("runs those that failed, and keeps the time of a requeue", async (context) => {
    const box = await sandbox(kind);
    const outcomes = {
      failed: { ok: false, permanent: true, message: "no" },
      later: { ok: true, requeueAfter: 3_600_000 },
    };
    await settle(context, box, ["failed", "later"], changed({ script: (run) => outcomes[nameOf(run)] }));
    const { replayed, why } = await restart(context, box, ["failed", "later"], changed());
    expect(replayed).toEqual(["failed startup"]);
    expect(why("later").next.reasons).toEqual([{ type: "requeue" }]);
    expect(Date.parse(why("later").next.dueAt) - Date.now()).toBeLessThanOrEqual(3_600_000);
  });

  test("an entry leaves the cluster before its resource runs again", async (context) => {
    const box = await sandbox(kind);
    await settle(context, box, ["a"], changed());
    const { uid } = (await box.get("a")).metadata;
    expect(JSON.stringify(await checkpoints(box))).toContain(uid);
    const held = gate();
    const { runs } = await restart(context, box, ["a"], changed({ script: () => held.opened }));
    await box.patch("a", { spec: { size: 2 } });
    await until("the run", () => runs.length === 1);
    expect(JSON.stringify(await checkpoints(box))).not.toContain(uid);
    held.open();
  });

  test("after a change of the code, outdated entries cost one write for each page, not for each run", async (context) => {
    const box = await sandbox(kind);
    const names = Array.from({ length: 40 }, (_, index) => `n${index}`);
    await settle(context, box, names, changed({ script() {} }));
    const emptied = [];
    const held = gate();
    const intercept = (next) => (request) => {
      if (request.method === "PATCH" && request.path.includes("/configmaps/")) emptied.push(request.path);
      return next(request);
    };
    const setup = { script: () => held.opened, runner: { fingerprint: "2" }, options: { intercept } };
    const { runs } = await operate(context, box, changed({ ...setup, watch: { maxConcurrentReconciles: 40 } }));
    await until("all runs", () => runs.length === names.length);
    expect(emptied).toHaveLength((await checkpoints(box)).length);
    held.open();
  });

  test.for([
    ["missing", (ref) => client.delete(ref), "There is no checkpoint yet"],
    [
      "damaged",
      (ref) => client.patch(ref, { data: { "checkpoint.json": '{"version":1,' } }),
      "Cannot read the checkpoint",
    ],
    [
      "from a later release",
      (ref) => client.patch(ref, { data: { "checkpoint.json": '{"version":9}' } }),
      "its version is 9",
    ],
  ])("a checkpoint that is %s means all, with a warning", async ([, spoil, warning], context) => {
    const box = await sandbox(kind);
    await settle(context, box, ["a"], changed());
    const [{ metadata }] = await checkpoints(box);
    await spoil({ apiVersion: "v1", kind: "ConfigMap", ...metadata });
    const { replayed, warnings } = await restart(context, box, ["a"], changed());
    expect(replayed).toEqual(["a startup"]);
    expect(warnings()).toEqual([expect.stringContaining(warning)]);
  });

  test("stores no Secret value, and nothing on the resource", async (context) => {
    const box = await sandbox(kind);
    const password = "correct horse";
    const script = ({ client }) =>
      client.apply({ apiVersion: "v1", kind: "Secret", metadata: { name: "x" }, stringData: { password } });
    await settle(context, box, ["a"], changed({ script, watch: { manageStatus: false } }));
    const { metadata } = await box.get("a");
    const [{ data }] = await checkpoints(box);
    expect(JSON.parse(data["checkpoint.json"])).toEqual({
      version: 1,
      dependents: [{ apiVersion: "v1", kind: "Secret", namespace: box.namespace }],
      entries: { [metadata.uid]: [expect.stringMatching(/^[\w-]{16}$/), "resync", expect.any(Number)] },
    });
    expect(metadata.managedFields).toHaveLength(1);
  });
});

describe.concurrent("the other modes", () => {
  test("all runs everything again", async (context) => {
    const box = await sandbox(kind);
    await settle(context, box, ["a", "b"], { script: settings });
    expect((await restart(context, box, ["a", "b"], { script: settings })).replayed).toEqual([
      "a startup",
      "b startup",
    ]);
  });

  test("ignore runs only to finalize and for what happens later, and says so", async (context) => {
    const box = await sandbox(kind);
    const finalizer = { name: "example.com/cleanup" };
    await Promise.all([box.create("old"), box.create("leaving", {}, { finalizers: [finalizer.name] })]);
    await box.delete("leaving");
    const { runs, ran, warnings, watching } = await operate(context, box, {
      watch: { finalizer, ignoreExistingResourcesAtStartup: true },
    });
    await watching();
    await box.gone("leaving");
    await box.create("new");
    await ran("new");
    await box.patch("old", { spec: { size: 2 } });
    await ran("old");
    expect(runs.map((run) => `${nameOf(run)} ${typesOf(run)}`)).toEqual([
      "leaving deleting",
      "new created",
      "old changed",
    ]);
    expect(warnings()).toEqual([
      expect.stringContaining("changes made while the operator was down are not reconciled"),
    ]);
  });

  test("a watch that is turned off asks the cluster nothing", async (context) => {
    const paths = [];
    const intercept = (next) => (request) => paths.push(request.path) && next(request);
    const { operator } = await operate(context, await sandbox(kind), {
      watch: { kind: "Absent", enabled: false },
      options: { intercept },
    });
    expect(operator.missing()).toEqual([]);
    await operator.stop();
    expect(paths).toEqual([]);
  });
});
