import { readFileSync } from "node:fs";
import { type ApiRequest, type Manifest, type OperatorOptions, refOf, type Transport } from "@coxswain/core";
import handlers, { type Handler } from "@coxswain/runner-js";
import { resolveWatches } from "@coxswain/watches";
import { describe, expect, test } from "vitest";
import { client, cluster, conditionOf, freshKind, sandbox, until } from "../support/cluster.ts";

const CONFIG_MAP = { apiVersion: "v1", kind: "ConfigMap" };
const DEFINITION = { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" };
const RBAC = "rbac.authorization.k8s.io/v1";
const kind = await freshKind();

type Box = Awaited<ReturnType<typeof sandbox>>;

const handler: Handler<{ manifests: Manifest[] }> = {
  prune: true,
  reconcile: ({ spec, apply }) => Promise.all(spec.manifests.map((manifest) => apply(manifest))),
};

function operate(box: Box, options: Partial<OperatorOptions> = {}) {
  const watches = resolveWatches([{ ...box.gvk, handler, retry: { initial: "100ms" } }]);
  return cluster.startOperator({ watches, runners: [handlers], namespaces: [box.namespace], ...options });
}

async function change(box: Box, name: string, manifests: object[], condition?: string) {
  await box.patch(name, { spec: { manifests } });
  return box.reached(name, condition);
}

const configMaps = (...names: string[]) => names.map((name) => ({ ...CONFIG_MAP, metadata: { name } }));

async function listNames({ namespace }: Box): Promise<string[]> {
  return (await client.list({ ...CONFIG_MAP, namespace })).map(({ metadata }) => metadata.name);
}

describe.concurrent("pruning", () => {
  test("opens an inventory as the first release wrote it, and rewrites it only when it changes", async () => {
    const [box, other] = await Promise.all([sandbox(kind), cluster.createNamespace()]);
    const text = readFileSync(`${import.meta.dirname}/fixtures/inventory-1388545.json`, "utf8")
      .replaceAll("released-inventory-other", other)
      .replaceAll("released-inventory", box.namespace)
      .replaceAll("released.example.com", box.group);
    const { metadata, spec } = JSON.parse(text).resource;
    const { uid } = (await box.create("one", spec, { annotations: metadata.annotations })).metadata;
    const objects: Manifest[] = JSON.parse(text.replaceAll(metadata.uid, uid)).objects;
    await Promise.all(objects.map((object) => client.create(object)));
    const writes: ApiRequest[] = [];
    const intercept = (next: Transport) => (request: ApiRequest) => {
      if (request.body?.includes("coxswain/applied")) writes.push(request);
      return next(request);
    };
    {
      await using _operator = await operate(box, { intercept });
      expect((await box.reached("one")).metadata.annotations).toEqual(metadata.annotations);
      expect(writes).toEqual([]);
    }

    // The operator that prunes has only the annotation to go by.
    const kept = spec.manifests.filter(({ metadata }: Manifest) => metadata.name?.endsWith("kept"));
    await box.patch("one", { spec: { manifests: kept } });
    await using _operator = await operate(box);
    expect((await box.reached("one")).metadata.annotations).toEqual({
      "coxswain/applied": `${RBAC} ClusterRole - ${box.namespace}: kept\nv1 ConfigMap ${box.namespace} kept`,
    });
    const left = await Promise.all(objects.map((object) => client.get(refOf(object))));
    expect(left.flatMap((object) => object?.metadata.name ?? [])).toEqual(["kept", `${box.namespace}: kept`]);
  });

  test.each([
    ["a running operator", false],
    ["a restart", true],
  ])("follows a kind to another version, and forgets one that is gone, over %s", async (_, restarts) => {
    const [box, moved, gone] = await Promise.all([sandbox(kind), freshKind(), freshKind()]);
    const manifests = [moved, gone].map(({ apiVersion, kind }) => ({ apiVersion, kind }));
    await using first = await operate(box);
    await box.create("one", { manifests });
    await box.reached("one");
    if (restarts) await first.stop();

    const definition = { ...DEFINITION, name: `${moved.plural}.${moved.group}` };
    const [v1] = (await client.get<{ spec: { versions: object[] } }>(definition))?.spec.versions ?? [];
    const versions = [
      { ...v1, served: false, storage: false },
      { ...v1, name: "v2" },
    ];
    await client.patch(definition, { spec: { versions } });
    await client.delete({ ...DEFINITION, name: `${gone.plural}.${gone.group}` });
    const isServed = (path: string) => client.request({ method: "GET", path }).then(Boolean, () => false);
    await until("discovery to change", async () => !(await isServed(`/apis/${moved.apiVersion}`)));
    await until("the group to go", async () => !(await isServed(`/apis/${gone.group}`)));
    const readMoved = () => box.read("Widget", "one", `${moved.group}/v2`);
    await until("the new version", readMoved);

    await box.patch("one", { spec: { manifests: [] } });
    await using _second = restarts ? await operate(box) : undefined;
    expect((await box.reached("one")).metadata.annotations).toBeUndefined();
    expect(await readMoved()).toBeUndefined();
  });

  test("survives a restart when the names do not fit into the annotations", async () => {
    const box = await sandbox(kind);
    const names = Array.from({ length: 20 }, (_, index) => `${10 + index}-${"x".repeat(240)}`);
    {
      await using _operator = await operate(box);
      await box.create("one", { manifests: configMaps(...names) }, { annotations: { x: "x".repeat(254 * 1024) } });
      expect((await box.reached("one")).metadata.annotations).toHaveProperty(["coxswain/applied-digests"]);
    }
    await box.patch("one", { spec: { manifests: configMaps(...names.slice(5)) } });
    await using _operator = await operate(box);
    await box.reached("one");
    expect(await listNames(box)).toEqual(names.slice(5));
  });

  test("leaves a shared object to its other owner, which prunes it in turn", async () => {
    const box = await sandbox(kind);
    await using _operator = await operate(box);
    const first = await box.create("first", { manifests: configMaps("shared") });
    await box.reached("first");
    const second = await box.create("second", { manifests: [] });
    const ownerReferences = [first, second].map(({ apiVersion, kind, metadata: { name, uid } }) => {
      return { apiVersion, kind, name, uid };
    });
    await client.patch({ ...CONFIG_MAP, name: "shared", namespace: box.namespace }, { metadata: { ownerReferences } });
    await change(box, "second", configMaps("shared"));

    await change(box, "first", []);
    expect((await box.read("ConfigMap", "shared"))?.metadata.ownerReferences).toMatchObject([{ name: "second" }]);
    await change(box, "second", []);
    expect(await listNames(box)).toEqual([]);
  });

  test("needs no patch of the resource, and what may not be deleted holds up nothing else", async () => {
    const box = await sandbox(kind);
    const { config } = await cluster.serviceAccount(box.namespace, "operator");
    const verbs = ["get", "list", "watch", "create", "patch"];
    const rules = [
      { apiGroups: [box.group], resources: ["widgets"], verbs: ["get", "list", "watch", "update"] },
      { apiGroups: [box.group], resources: ["widgets/status"], verbs },
      { apiGroups: [""], resources: ["secrets", "events"], verbs },
      { apiGroups: [""], resources: ["configmaps"], verbs: [...verbs, "delete"] },
    ];
    const metadata = { name: "operator" };
    const binding = { roleRef: { kind: "Role", ...metadata }, subjects: [{ kind: "ServiceAccount", ...metadata }] };
    const role = { apiVersion: RBAC, kind: "Role", metadata, rules };
    await cluster.install([role, { apiVersion: RBAC, kind: "RoleBinding", metadata, ...binding }], box.namespace);
    await using _operator = await operate(box, { cluster: config });
    await box.create("one", { manifests: [{ apiVersion: "v1", kind: "Secret" }, ...configMaps("a", "b")] });
    await box.reached("one");

    const failed = await change(box, "one", configMaps("b"), "Failure");
    expect(conditionOf(failed, "Failure")?.message).toMatch(/^pruning failed: .*cannot delete resource "secrets"/);
    expect(await listNames(box)).toEqual(["b"]);
    expect(failed.metadata.annotations).toEqual({
      "coxswain/applied": `v1 ConfigMap ${box.namespace} b\nv1 Secret ${box.namespace} one`,
    });
  });
});
