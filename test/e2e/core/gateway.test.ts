import { Readable } from "node:stream";
import { parseJson, stringifyJson } from "@coxswain/core";
import { beforeAll, describe, expect, test } from "vitest";
import { client, conditionOf, freshKind, sandbox, until } from "../support/cluster.ts";
import { accountWith, configMap, editAsSomeone, operate, ownerNames, rbac, runOnly, typesOf } from "./harness.ts";

let kind: Awaited<ReturnType<typeof freshKind>>;
beforeAll(async () => {
  kind = await freshKind();
});

describe.concurrent("owners", () => {
  test("whatever a run creates is owned, by any verb, and stays so", async (context) => {
    const box = await sandbox(kind);
    const lease = { apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata: { name: "put" } };
    const { object } = await runOnly(context, box, async ({ client }) => {
      await client.create(configMap("posted"));
      await client.replace(configMap("posted", { by: "put" }));
      await client.replace(lease);
      for (const name of ["applied", "applied", "second"])
        await client.apply(configMap(name, { at: `${Math.random()}` }));
    });
    const made = ["posted", "applied", "second"].map((name) => box.read("ConfigMap", name));
    for (const { metadata } of await Promise.all([...made, box.read("Lease", "put", lease.apiVersion)])) {
      const reference = { apiVersion: box.apiVersion, kind: box.kind, name: "a", uid: object.metadata.uid };
      expect(metadata.ownerReferences).toEqual([reference]);
    }
  });

  test("an object that existed is never adopted", async (context) => {
    const box = await sandbox(kind);
    for (const name of ["applied", "put"]) await client.create(configMap(name, {}, { namespace: box.namespace }));
    await runOnly(context, box, async ({ client }) => {
      await client.apply(configMap("ours"));
      await client.apply(configMap("applied", { a: "1" }));
      await client.replace(configMap("put", { a: "1" }));
    });
    for (const name of ["applied", "put"]) {
      expect(await box.read("ConfigMap", name)).toMatchObject({ data: { a: "1" } });
      expect(await ownerNames(box, name)).toEqual([]);
    }
  });

  test("an annotation opts out, and a patch may remove the owner for good", async (context) => {
    const box = await sandbox(kind);
    await runOnly(context, box, async ({ client }) => {
      await client.create(configMap("free", {}, { annotations: { "coxswain/owned": "false" } }));
      await client.apply(configMap("released"));
      await client.patch(
        { apiVersion: "v1", kind: "ConfigMap", name: "released" },
        { metadata: { ownerReferences: null } },
      );
      await client.apply(configMap("released", { a: "1" }));
    });
    expect([await ownerNames(box, "free"), await ownerNames(box, "released")]).toEqual([[], []]);
  });

  test("a fault while looking for the owner fails the write, rather than strip it", async (context) => {
    const box = await sandbox(kind);
    const fault = () => ({ status: 500, headers: {}, body: Readable.from([Buffer.from("{}")]) });
    let isFaulty = false;
    const intercept = (next) => (request) =>
      isFaulty && request.path.endsWith("/configmaps/x") ? fault() : next(request);
    const script = async ({ client }) => {
      await client.apply(configMap("x"));
      isFaulty = true;
      await expect(client.apply(configMap("x"))).rejects.toMatchObject({ code: 500 });
    };
    await runOnly(context, box, script, { watch: { watchDependentResources: false }, options: { intercept } });
    expect(await ownerNames(box, "x")).toEqual(["a"]);
  });

  test("injectOwnerRef: false adds none", async (context) => {
    const box = await sandbox(kind);
    await runOnly(context, box, ({ client }) => client.create(configMap("x")), { options: { injectOwnerRef: false } });
    expect(await ownerNames(box, "x")).toEqual([]);
  });

  test("a YAML body gets its owner, and the server alone reads its values", async (context) => {
    const [box, other] = await Promise.all([sandbox(kind), sandbox(kind)]);
    const body =
      "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: yaml\n  annotations: &all {at: 1:30}\ndata: *all\n";
    await runOnly(context, box, async ({ client }) => {
      const send = (method, path, type) => client.request({ method, path, body, headers: { "content-type": type } });
      await send("POST", `/api/v1/namespaces/${other.namespace}/configmaps`, "application/yaml");
      await send(
        "PATCH",
        `/api/v1/namespaces/${box.namespace}/configmaps/yaml?fieldManager=x`,
        "application/apply-patch+yaml",
      );
    });
    expect(await ownerNames(box, "yaml")).toEqual(["a"]);
    const { data, metadata } = await other.read("ConfigMap", "yaml");
    expect(data).toEqual({ at: "1:30" });
    expect(metadata.annotations["operator-sdk/primary-resource"]).toBe(`${box.namespace}/a`);
  });

  test("across namespaces and scopes, annotations stand in; cluster scope is watched on request", async (context) => {
    const [box, other] = await Promise.all([sandbox(kind), sandbox(kind)]);
    const role = { ...rbac, kind: "ClusterRole", name: box.namespace };
    context.onTestFinished(() => client.delete(role));
    const { ran } = await operate(context, box, {
      watch: { watchClusterScopedResources: true },
      options: { namespaces: [box.namespace, other.namespace] },
      async script({ client }) {
        await client.apply(configMap("far", {}, { namespace: other.namespace }));
        await client.apply({ ...rbac, kind: role.kind, metadata: { name: role.name } });
      },
    });
    await box.create("a");
    await ran("a");
    for (const { metadata } of [await other.read("ConfigMap", "far"), await client.get(role)]) {
      expect(metadata.ownerReferences).toBeUndefined();
      expect(metadata.annotations).toEqual({
        "operator-sdk/primary-resource": `${box.namespace}/a`,
        "operator-sdk/primary-resource-type": `${box.kind}.${box.group}`,
      });
    }
    await client.delete(role);
    expect((await ran("a", 2)).reasons[0].object).toMatchObject({ kind: "ClusterRole" });
    await client.delete({ apiVersion: "v1", kind: "ConfigMap", namespace: other.namespace, name: "far" });
    expect((await ran("a", 3)).reasons[0].object).toMatchObject({ name: "far" });
  });

  test("a cluster-scoped resource owns objects in any namespace", async (context) => {
    const box = await sandbox({ scope: "Cluster" });
    const { ran } = await operate(context, box, {
      script: ({ client }) => client.apply(configMap("x", {}, { namespace: box.namespace })),
    });
    await box.create("a");
    await ran("a");
    expect(await ownerNames(box, "x")).toEqual(["a"]);
    await client.delete({ apiVersion: "v1", kind: "ConfigMap", namespace: box.namespace, name: "x" });
    expect(typesOf(await ran("a", 2))).toEqual(["dependent"]);
  });

  test("reviews and subresources get none", async (context) => {
    const box = await sandbox(kind);
    const bodies = [];
    const intercept = (next) => (request) => (request.method !== "POST" || bodies.push(request.body)) && next(request);
    await client.create({
      apiVersion: "v1",
      kind: "ServiceAccount",
      metadata: { name: "x", namespace: box.namespace },
    });
    const script = async ({ client }) => {
      await client.create({ apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview", metadata: {} });
      const path = `/api/v1/namespaces/${box.namespace}/serviceaccounts/x/token`;
      await client.request({ method: "POST", path, body: "{}", headers: { "content-type": "application/json" } });
    };
    await runOnly(context, box, script, { options: { intercept } });
    expect(bodies.map((body) => body.includes("ownerReferences"))).toEqual([false, false]);
  });
});

describe.concurrent("dependent watches", () => {
  test("are regained from reads, also of what ansible-operator marked", async (context) => {
    const box = await sandbox(kind);
    const { metadata } = await box.create("a");
    const ownerReferences = [{ apiVersion: box.apiVersion, kind: box.kind, name: "a", uid: metadata.uid }];
    const annotations = {
      "operator-sdk/primary-resource": `${box.namespace}/a`,
      "operator-sdk/primary-resource-type": `${box.kind}.${box.group}`,
    };
    const { namespace } = box;
    await client.create(configMap("old", { a: "1" }, { namespace, ownerReferences }));
    await client.create({ apiVersion: "v1", kind: "Secret", metadata: { name: "old", namespace, annotations } });
    const { ran } = await operate(context, box, {
      async script({ client }) {
        await client.get({ apiVersion: "v1", kind: "ConfigMap", name: "old" });
        await client.list({ apiVersion: "v1", kind: "Secret", namespace });
      },
    });
    await ran("a");
    await editAsSomeone(`/api/v1/namespaces/${namespace}/configmaps/old`, { data: { a: "2" } });
    expect((await ran("a", 2)).reasons).toMatchObject([{ paths: ["data.a"], manager: "someone" }]);
    await client.delete({ apiVersion: "v1", kind: "Secret", namespace, name: "old" });
    expect((await ran("a", 3)).reasons).toMatchObject([{ event: "delete", object: { kind: "Secret" } }]);
  });

  test.for([
    ["watchDependentResources: false", { watchDependentResources: false }],
    ["the blacklist", { blacklist: [{ group: "", version: "v1", kind: "ConfigMap" }] }],
  ])("%s starts none, and still gives owners", async ([, watch], context) => {
    const box = await sandbox(kind);
    const paths = [];
    const intercept = (next) => (request) => paths.push(request.path) && next(request);
    await runOnly(context, box, ({ client }) => client.create(configMap("x")), { watch, options: { intercept } });
    expect(await ownerNames(box, "x")).toEqual(["a"]);
    expect(paths.filter((path) => path.includes("configmaps?"))).toEqual([]);
  });

  test("a read needs only get; a forbidden watch warns once with the rule, and catches up", async (context) => {
    const box = await sandbox(kind);
    const { namespace } = box;
    await client.create({ apiVersion: "v1", kind: "Secret", metadata: { name: "theirs", namespace } });
    const config = await accountWith(box, [
      { apiGroups: [""], resources: ["secrets"], verbs: ["get"] },
      { apiGroups: [""], resources: ["configmaps"], verbs: ["create", "patch"] },
    ]);
    const { ran, warnings } = await operate(context, box, {
      options: { cluster: config },
      async script({ client, object }) {
        await client.get({ apiVersion: "v1", kind: "Secret", name: "theirs" });
        await client.apply(configMap(object.metadata.name));
        await client.create(configMap(undefined, {}, { generateName: "x-" }));
      },
    });
    await Promise.all([box.create("a"), box.create("b")]);
    await Promise.all([box.reached("a"), box.reached("b")]);
    expect(await ownerNames(box, "a")).toEqual(["a"]);
    const rule = `{apiGroups: [""], resources: [configmaps], verbs: [list, watch]} in ${namespace}`;
    expect(warnings().filter((line) => /configmaps|secrets/i.test(line))).toEqual([expect.stringContaining(rule)]);

    const rules = [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }];
    await client.patch({ ...rbac, kind: "Role", namespace, name: "operator" }, { rules });
    expect(typesOf(await ran("a", 2))).toEqual(["dependent"]);
  });
});

describe.concurrent("fidelity", () => {
  test("64-bit integers and unknown fields survive both ways", async (context) => {
    const box = await sandbox(kind);
    const spec = parseJson('{"id":9007199254740993,"list":[-9223372036854775808,1.5],"name":"żółć 東京"}');
    const { ran } = await operate(context, box, {
      script: ({ object, client }) =>
        object.metadata.name === "a" &&
        client.apply({ apiVersion: box.apiVersion, kind: box.kind, metadata: { name: "copy" }, spec: object.spec }),
    });
    await box.create("a", spec);
    await ran("a");
    expect(stringifyJson((await box.get("copy")).spec)).toBe(stringifyJson(spec));
  });

  test("a conflict about fields reaches the run; one about the gateway's own pin does not", async (context) => {
    const box = await sandbox(kind);
    const path = `/api/v1/namespaces/${box.namespace}/configmaps/x`;
    let interfere = false;
    const intercept = (next) => async (request) => {
      if (interfere && request.method === "PATCH") {
        interfere = false;
        await editAsSomeone(path, { data: { theirs: "1" } });
      }
      return next(request);
    };
    const codes = [];
    const script = async ({ client }) => {
      if (codes.length > 0) return;
      await client.apply(configMap("x", { ours: "1" }));
      interfere = true;
      await client.apply(configMap("x", { ours: "2" }));
      codes.push(
        await client.apply(configMap("x", { ours: "2", theirs: "2" }), { force: false }).catch(({ code }) => code),
      );
    };
    const { ran } = await operate(context, box, { script, options: { intercept } });
    await box.create("a");
    expect((await ran("a", 2)).reasons).toMatchObject([{ paths: ["data.theirs"], manager: "someone" }]);
    expect(codes).toEqual([409]);
    expect((await box.read("ConfigMap", "x")).data).toEqual({ ours: "2", theirs: "1" });
  });

  test("Secret values are masked in logs, conditions, Events and history", async (context) => {
    const box = await sandbox(kind);
    const [read, written] = ['correct "horse"', "battery-staple"];
    const base64 = Buffer.from(read).toString("base64");
    const secret = (name, password) => ({
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name, namespace: box.namespace },
      stringData: { password },
    });
    await client.create(secret("theirs", read));
    const { lines, why } = await operate(context, box, {
      async script({ client, log, step }) {
        await client.get({ apiVersion: "v1", kind: "Secret", name: "theirs" });
        await client.create(secret("Not a name", written)).catch(() => {});
        const message = `leak ${read} ${base64} ${JSON.stringify(read)} ${written}`;
        log.info(message, { nested: [{ message }], error: new Error(message) });
        step({ name: message, duration: 1, result: "failed" });
        return { ok: false, permanent: true, message };
      },
    });
    await box.create("a");
    const failed = await box.reached("a", "Failure");
    const event = await until(
      "the Event",
      async () => (await client.list({ apiVersion: "v1", kind: "Event", namespace: box.namespace }))[0],
    );
    const masked = 'leak ******** ******** "********" ********';
    expect([conditionOf(failed, "Failure").message, event.message, why("a").runs[0].message]).toEqual([
      masked,
      masked,
      masked,
    ]);
    expect(JSON.stringify([lines, why("a")])).not.toMatch(new RegExp(`horse|staple|${base64.slice(0, 12)}`));
  });
});
