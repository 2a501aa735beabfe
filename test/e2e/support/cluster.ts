import type { KubeObject } from "@coxswain/core";
import { Cluster, type DefinedKind, type KindOptions, until } from "@coxswain/core/testing";
import { afterAll } from "vitest";

export { until };

/** The control plane that all files share. A test that breaks one starts its own with `ControlPlane.start()`. */
export const cluster = new Cluster(process.env.COXSWAIN_TEST_KUBECONFIG as string);
export const { client } = cluster;

const definitions: string[] = [];

// Each CRD costs the API server and the garbage collector a watch for as long as it exists.
afterAll(async () => {
  const type = { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" };
  await Promise.all(definitions.map((name) => client.delete({ ...type, name })));
  await cluster[Symbol.asyncDispose]();
});

/**
 * A kind in a group of its own, removed after the file's tests. The API server holds each create of a kind for 2 s in
 * the kind's first 5 s, and the garbage collector takes up to 30 s to see it.
 */
export async function freshKind(options: Partial<KindOptions> = {}): Promise<DefinedKind> {
  const kind = await cluster.defineKind({ kind: "Widget", ...options });
  definitions.push(`${kind.plural}.${kind.group}`);
  return kind;
}

/** A new namespace, with a new kind or the given one, and shorthands for resources of that kind in it. */
export async function sandbox(options: Partial<KindOptions> | DefinedKind = {}) {
  const [namespace, type] = await Promise.all([
    cluster.createNamespace(),
    "plural" in options ? options : freshKind(options),
  ]);
  const { apiVersion, group, version, kind } = type;
  const ref = (name: string) => ({ apiVersion, kind, namespace, name });
  const get = (name: string) => client.get(ref(name));
  return {
    ...type,
    namespace,
    /** Spread this into a watch. */
    gvk: { group, version, kind },
    ref,
    get,
    create: (name: string, spec: unknown = {}, metadata: object = {}) =>
      client.create({ apiVersion, kind, metadata: { name, namespace, ...metadata }, spec }),
    patch: (name: string, patch: object) => client.patch(ref(name), patch),
    delete: (name: string) => client.delete(ref(name)),
    /** Reads a built-in object of this namespace. */
    read: (kind: string, name: string, apiVersion = "v1") => client.get({ apiVersion, kind, namespace, name }),
    /** Waits until a condition is true of the resource's current generation, and resolves to the resource. */
    reached: (name: string, type = "Successful") =>
      until(`${kind} ${name} to be ${type}`, async () => {
        const object = await get(name);
        const condition = conditionOf(object, type);
        return condition?.status === "True" && condition.observedGeneration === object?.metadata.generation && object;
      }),
    gone: (name: string) => until(`${kind} ${name} to be gone`, async () => !(await get(name))),
  };
}

export function conditionOf(object: KubeObject | undefined, type: string) {
  const status = object?.status as { conditions?: Record<string, unknown>[] } | undefined;
  return status?.conditions?.find((condition) => condition.type === type);
}
