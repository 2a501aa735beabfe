import { beforeAll, describe, expect, test } from "vitest";
import { client, freshKind, sandbox, until } from "../support/cluster.ts";
import {
  accountWith,
  configMap,
  configMapIn,
  editAsSomeone,
  gate,
  nameOf,
  operate,
  ownerNames,
  runOnly,
  typesOf,
} from "./harness.ts";

let kind: Awaited<ReturnType<typeof freshKind>>;
let otherKind: typeof kind;
beforeAll(async () => {
  [kind, otherKind] = await Promise.all([freshKind(), freshKind({ kind: "Gadget" })]);
});

/** Each writes the whole object, and creates it if it is missing. */
const WHOLE_WRITES = {
  apply: (client, manifest) => client.apply(manifest),
  PUT: (client, manifest) => client.replace(manifest).catch(() => client.create(manifest)),
};
const verbs = Object.entries(WHOLE_WRITES);
const referenceTo = ({ apiVersion, kind, metadata: { name, uid } }) => ({ apiVersion, kind, name, uid });
const referencesOf = async (box, name) => (await box.read("ConfigMap", name)).metadata.ownerReferences;

describe.concurrent("an object that several resources write", () => {
  test.for(verbs)("keeps its owner through another's %s, and is repaired", async ([, write], context) => {
    const box = await sandbox(kind);
    const { ran, warnings } = await operate(context, box, { script: (run) => write(run.client, configMap("shared")) });
    for (const name of ["a", "b"]) await box.create(name).then(() => ran(name));
    expect(await ownerNames(box, "shared")).toEqual(["a"]);
    await client.delete(configMapIn(box, "shared"));
    expect(typesOf(await ran("a", 2))).toEqual(["dependent"]);
    expect([await ownerNames(box, "shared"), warnings()]).toEqual([["a"], []]);
  });

  test.for(verbs)("keeps its annotations through another's %s", async ([, write], context) => {
    const [box, other] = await Promise.all([sandbox(kind), sandbox(kind)]);
    const shared = configMap("shared", {}, { namespace: other.namespace });
    const { ran } = await operate(context, box, { script: (run) => write(run.client, shared) });
    for (const name of ["a", "b"]) await box.create(name).then(() => ran(name));
    const { annotations } = (await other.read("ConfigMap", "shared")).metadata;
    expect(annotations["operator-sdk/primary-resource"]).toBe(`${box.namespace}/a`);
  });

  test("keeps an owner of another watch's kind", async (context) => {
    const box = await sandbox(kind);
    const { group, version } = otherKind;
    const { ran, runsOf } = await operate(context, box, {
      watches: [{ group, version, kind: otherKind.kind }],
      script: ({ client }) => client.apply(configMap("shared")),
    });
    await box.create("a").then(() => ran("a"));
    const gadget = { apiVersion: otherKind.apiVersion, kind: otherKind.kind, namespace: box.namespace, name: "b" };
    await client.create({
      ...gadget,
      namespace: undefined,
      name: undefined,
      metadata: { name: "b", namespace: box.namespace },
    });
    await until("the other's success", async () => (await client.get(gadget)).status?.observedGeneration);
    expect([await ownerNames(box, "shared"), runsOf("b").length]).toEqual([["a"], 1]);
  });

  test("has one owner when all create it at once", async (context) => {
    const box = await sandbox(kind);
    const names = ["a", "b", "c", "d"];
    const held = gate();
    let waiting = 0;
    // All have found it missing before the first one writes.
    const intercept = (next) => async (request) => {
      if (request.method !== "PATCH" || !request.path.includes("/configmaps/")) return next(request);
      if (++waiting === names.length) held.open();
      return held.opened.then(() => next(request));
    };
    const owners = new Set();
    const { ran } = await operate(context, box, {
      watch: { watchDependentResources: false },
      options: { intercept },
      script: async ({ client }) =>
        owners.add(JSON.stringify((await client.apply(configMap("x"))).metadata.ownerReferences)),
    });
    await Promise.all(names.map((name) => box.create(name).then(() => ran(name))));
    expect([owners.size, (await ownerNames(box, "x")).length]).toEqual([1, 1]);
  });

  test("is not made again for the owner of the one that has gone", async (context) => {
    const box = await sandbox(kind);
    let isArmed = false;
    const intercept = (next) => async (request) => {
      if (isArmed && request.method === "PATCH" && request.path.includes("/configmaps/")) {
        isArmed = false;
        await client.delete(configMapIn(box, "shared"));
      }
      return next(request);
    };
    const { ran } = await operate(context, box, {
      options: { intercept },
      script: (run) => typesOf(run).includes("created") && run.client.apply(configMap("shared")),
    });
    await box.create("a").then(() => ran("a"));
    isArmed = true;
    await box.create("b").then(() => ran("b"));
    expect(await ownerNames(box, "shared")).toEqual(["b"]);
  });

  test("is named in a warning to both when they fight over it", async (context) => {
    const box = await sandbox(kind);
    const script = (run) => run.client.apply(configMap("shared", { by: nameOf(run) }));
    const { ran, warnings } = await operate(context, box, { script });
    await box.create("a").then(() => ran("a"));
    await box.create("b");
    await ran("a", 2);
    const [a, b] = ["a", "b"].map((name) => `${box.kind}.${box.group} ${box.namespace}/${name}`);
    const fight = `${b} changed ConfigMap ${box.namespace}/shared, and its owner ${a} changed it again`;
    expect(warnings()).toEqual([expect.stringContaining(fight)]);
    const events = () => client.list({ apiVersion: "v1", kind: "Event", namespace: box.namespace });
    await until("two Events", async () => (await events()).length === 2);
    const told = (await events()).map(({ reason, involvedObject }) => `${reason} ${involvedObject.name}`);
    expect(told.sort()).toEqual(["ContestedObject a", "ContestedObject b"]);
  });
});

describe.concurrent("a reference that exists", () => {
  test.for(verbs)("gives way to that of a namesake, by %s", async ([, write], context) => {
    // The garbage collector does not know a kind that is not served, so it leaves the object alone.
    const box = await sandbox(kind);
    const resource = await box.create("a");
    const predecessor = { ...referenceTo(resource), apiVersion: `${box.group}/v0`, uid: "of-a-deleted-one" };
    await client.apply(configMap("x", {}, { namespace: box.namespace, ownerReferences: [predecessor] }));
    const { ran } = await operate(context, box, { script: (run) => write(run.client, configMap("x")) });
    await ran("a");
    expect(await referencesOf(box, "x")).toEqual([referenceTo(resource)]);
  });

  test.for([
    ["an apply", (client) => client.apply(configMap("x", { a: "1" }), { force: false })],
    ["a forced apply", (client) => client.apply(configMap("x", { a: "1" }))],
    ["a PUT", (client) => client.replace(configMap("x", { a: "1" }))],
  ])("is sent again as it is, by %s", async ([, write], context) => {
    const box = await sandbox(kind);
    const flags = { apiVersion: `${box.group}/v1beta1`, controller: true, blockOwnerDeletion: true };
    const ownerReferences = [{ ...referenceTo(await box.create("a")), ...flags }];
    await client.create(configMap("x", {}, { namespace: box.namespace, ownerReferences }));
    const { ran } = await operate(context, box, { script: (run) => write(run.client) });
    await ran("a");
    expect(await box.read("ConfigMap", "x")).toMatchObject({ data: { a: "1" }, metadata: { ownerReferences } });
  });

  test("is not taken back from a namesake by the run of a deleted resource", async (context) => {
    const box = await sandbox(kind);
    const watch = { selector: { matchExpressions: [{ key: "theirs", operator: "DoesNotExist" }] } };
    const script = async (run) => {
      await box.delete("a");
      const ownerReferences = [referenceTo(await box.create("a", {}, { labels: { theirs: "yes" } }))];
      await client.apply(configMap("x", {}, { namespace: box.namespace, ownerReferences }));
      expect((await run.client.apply(configMap("x", { a: "1" }))).metadata.ownerReferences).toEqual(ownerReferences);
    };
    await runOnly(context, box, script, { watch });
  });

  test("survives a conflict where RBAC allows no get", async (context) => {
    const box = await sandbox(kind);
    const rule = { apiGroups: [""], resources: ["configmaps"], verbs: ["list", "watch", "create", "update", "patch"] };
    let isArmed = false;
    const intercept = (next) => async (request) => {
      if (isArmed && request.method === "PUT") {
        isArmed = false;
        await editAsSomeone(request.path, { data: { theirs: "1" } });
      }
      return next(request);
    };
    const script = async ({ client }) => {
      await client.create(configMap("x"));
      isArmed = true;
      await client.replace(configMap("x", { ours: "1" }));
    };
    await runOnly(context, box, script, { options: { intercept, cluster: await accountWith(box, [rule]) } });
    expect(await ownerNames(box, "x")).toEqual(["a"]);
  });
});

describe.concurrent("an object that Helm is told to keep", () => {
  const kept = configMap("kept", {}, { annotations: { "helm.sh/resource-policy": "keep" } });

  test("is marked by annotations only, and still repaired", async (context) => {
    const box = await sandbox(kind);
    const { ran } = await operate(context, box, { script: ({ client }) => client.apply(kept) });
    await box.create("a").then(() => ran("a"));
    const { ownerReferences, annotations } = (await box.read("ConfigMap", "kept")).metadata;
    expect([ownerReferences, annotations["operator-sdk/primary-resource"]]).toEqual([undefined, `${box.namespace}/a`]);
    await client.delete(configMapIn(box, "kept"));
    expect(typesOf(await ran("a", 2))).toEqual(["dependent"]);
  });

  const patch = (client, { metadata }) =>
    client.patch({ apiVersion: "v1", kind: "ConfigMap", name: "kept" }, { metadata });

  test.for([...verbs, ["patch", patch]])("loses the reference that it had, by %s", async ([, write], context) => {
    const box = await sandbox(kind);
    await runOnly(context, box, async ({ client }) => {
      await client.create(configMap("kept"));
      await write(client, kept);
    });
    const { ownerReferences, annotations } = (await box.read("ConfigMap", "kept")).metadata;
    expect([ownerReferences, annotations["operator-sdk/primary-resource"]]).toEqual([undefined, `${box.namespace}/a`]);
  });
});
