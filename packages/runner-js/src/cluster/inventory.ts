import { type KubeObject, type ObjectRef, refOf } from "@coxswain/core";
import { type HandlerRun, identityOf } from "./run-effects.ts";

const ANNOTATION = "coxswain/applied";

/** What a resource's runs have applied and not pruned. An annotation on the resource carries it over a restart. */
export class Inventory {
  #refs = new Map<string, ObjectRef>();
  /** The watch may not show the last write yet. */
  #written?: string;

  add(resource: KubeObject, applied: Iterable<ObjectRef>): void {
    const recorded = parse(resource.metadata.annotations?.[ANNOTATION] ?? "");
    for (const ref of [...recorded, ...this.#refs.values(), ...applied]) this.#refs.set(identityOf(ref), ref);
  }

  /** Deletes the rest. Only what the resource owns goes: an object that existed before it was applied stays. */
  async pruneAllBut(
    kept: ReadonlyMap<string, unknown>,
    { client, object: resource, step, log }: HandlerRun,
  ): Promise<void> {
    for (const [identity, ref] of this.#refs) {
      if (kept.has(identity)) continue;
      const started = performance.now();
      const object = await client.get(ref);
      if (object && isOwnedBy(resource, object)) {
        await client.delete(ref, { preconditions: { uid: object.metadata.uid } });
        step({ name: `prune ${ref.kind}`, duration: performance.now() - started, result: "changed" });
        log.info(`pruned ${ref.kind} ${ref.name}`);
      }
      this.#refs.delete(identity);
    }
  }

  async save({ client, object: resource }: HandlerRun): Promise<void> {
    const { uid, annotations } = resource.metadata;
    const text = format(this.#refs.values());
    if (text === (annotations?.[ANNOTATION] ?? "") && text === (this.#written ?? text)) return;
    await client.patch(refOf(resource), { metadata: { uid, annotations: { [ANNOTATION]: text || null } } });
    this.#written = text;
  }
}

/** A line for each object: its apiVersion, kind, namespace or `-`, and name, which may hold spaces. */
function format(refs: Iterable<ObjectRef>): string {
  return Array.from(refs, (ref) => `${ref.apiVersion} ${ref.kind} ${ref.namespace ?? "-"} ${ref.name}`)
    .sort()
    .join("\n");
}

function parse(text: string): ObjectRef[] {
  return Array.from(
    text.matchAll(/^(\S+) (\S+) (\S+) (.+)$/gm),
    ([, apiVersion = "", kind = "", namespace, name = ""]) => ({
      apiVersion,
      kind,
      name,
      namespace: namespace === "-" ? undefined : namespace,
    }),
  );
}

function isOwnedBy({ apiVersion, kind, metadata: owner }: KubeObject, { metadata }: KubeObject): boolean {
  if (metadata.ownerReferences?.length) return metadata.ownerReferences.every(({ uid }) => uid === owner.uid);
  const group = apiVersion.includes("/") ? `.${apiVersion.split("/")[0]}` : "";
  return (
    metadata.annotations?.["operator-sdk/primary-resource"] === `${owner.namespace ?? ""}/${owner.name}` &&
    metadata.annotations["operator-sdk/primary-resource-type"] === kind + group
  );
}
