import type { KubeObject, ObjectRef } from "@coxswain/core";
import { applyMergePatch, isApiError, refOf } from "@coxswain/core/objects";
import type { HandlerRun } from "./handler-run.ts";
import {
  DIGESTS,
  DigestsSize,
  formatDigests,
  formatNames,
  type Item,
  NAMES,
  parseItems,
  toItem,
} from "./inventory-format.ts";

/** What Kubernetes allows for all the keys and values of an object's annotations. */
const ANNOTATION_BYTES = 256 * 1024;
const MOST_UPDATES = 4;

/** What a resource's runs have applied and not pruned. An annotation on the resource carries it over a restart. */
export class Inventory {
  /** By digest. */
  readonly #items = new Map<string, Item>();
  readonly #applied = new Set<string>();
  #size = new DigestsSize();
  #room = 0;
  /** The watch may not show the last write yet. */
  #written?: string;

  /** Takes in what the resource records, at the start of each run. */
  open({ metadata: { annotations = {} } }: KubeObject): void {
    for (const item of parseItems(annotations)) if (!this.#items.has(item.digest)) this.#items.set(item.digest, item);
    this.#applied.clear();
    this.#size = new DigestsSize();
    for (const item of this.#items.values()) this.#size.add(item);
    const others = Object.entries(annotations).filter(([key]) => key !== NAMES && key !== DIGESTS);
    this.#room = ANNOTATION_BYTES - Buffer.byteLength(others.flat().join(""));
  }

  /**
   * Records an object before it is applied, since a request that fails may still have been carried out. It throws when
   * there is no room, so that nothing is made that could be lost track of.
   */
  add(ref: ObjectRef): void {
    const item = toItem(ref);
    if (!this.#items.has(item.digest)) {
      if (this.#size.with(item) > this.#room) {
        const limit = `the ${this.#items.size} objects that pruning tracks fill the resource's 256 KiB of annotations`;
        throw new RangeError(`${ref.kind} ${ref.name} was not applied: ${limit}`);
      }
      this.#size.add(item);
    }
    this.#items.set(item.digest, item);
    this.#applied.add(item.digest);
  }

  /** What earlier runs applied and this one did not. */
  leftovers(): Item[] {
    return [...this.#items.values()].filter(({ digest }) => !this.#applied.has(digest));
  }

  remove({ digest }: Item): void {
    this.#items.delete(digest);
  }

  /** Writes the annotations if they have changed. */
  async save({ client, object: resource }: HandlerRun): Promise<void> {
    const items = [...this.#items.values()];
    const names = formatNames(items);
    const fits = names !== undefined && Buffer.byteLength(NAMES + names) <= this.#room;
    const [key, text] = fits ? [NAMES, names] : [DIGESTS, formatDigests(items)];
    const { uid, annotations: stored = {} } = resource.metadata;
    const isStored = text === (stored[NAMES] ?? "") + (stored[DIGESTS] ?? "");
    if (isStored && text === (this.#written ?? text)) return;
    const annotations = { [NAMES]: null, [DIGESTS]: null, [key]: text || null };
    await patchOrUpdate(client, refOf(resource), { metadata: { uid, annotations } });
    this.#written = text;
  }
}

/** RBAC may allow `update` and not `patch`. */
async function patchOrUpdate(client: HandlerRun["client"], ref: ObjectRef, patch: object): Promise<void> {
  try {
    await client.patch(ref, patch);
  } catch (refusal) {
    if (!isApiError(refusal, 403)) throw refusal;
    for (let attempt = 1; ; attempt++) {
      try {
        const current = await client.get(ref);
        if (current) await client.replace(applyMergePatch(current, patch) as KubeObject);
        return;
      } catch (error) {
        if (!isApiError(error, 409) || attempt === MOST_UPDATES) throw isApiError(error, 403) ? refusal : error;
      }
    }
  }
}
