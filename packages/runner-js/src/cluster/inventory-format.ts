import { hash } from "node:crypto";
import type { ObjectRef } from "@coxswain/core";
import { idOf } from "@coxswain/core/objects";

/** A line for each object: its apiVersion, kind, namespace or `-`, and name, which may hold spaces. */
export const NAMES = "coxswain/applied";
/** Used when the names do not fit. A line for each kind: its apiVersion and kind, then words of `namespace:digests`. */
export const DIGESTS = "coxswain/applied-digests";

// 48 bits: two of the most objects that fit share a digest in about one inventory of 500,000.
const DIGEST_LENGTH = 8;

/** An object that was applied. Its name is unknown when only its digest was stored. */
export type Item = Omit<ObjectRef, "name"> & { name?: string; digest: string };

export function toItem(ref: ObjectRef): Item {
  return { ...ref, digest: hash("sha256", idOf(ref), "base64url").slice(0, DIGEST_LENGTH) };
}

/** Reads both annotations, and passes over what it cannot read. */
export function parseItems(annotations: Record<string, string> = {}): Item[] {
  const items: Item[] = [];
  for (const line of annotations[DIGESTS]?.split("\n") ?? []) {
    const [apiVersion = "", kind = "", ...words] = line.split(" ");
    for (const [namespace, digests = ""] of words.map((word) => word.split(":"))) {
      for (let at = 0; at + DIGEST_LENGTH <= digests.length; at += DIGEST_LENGTH) {
        items.push({
          apiVersion,
          kind,
          namespace: namespace || undefined,
          digest: digests.slice(at, at + DIGEST_LENGTH),
        });
      }
    }
  }
  const lines = (annotations[NAMES] ?? "").matchAll(/^(\S+) (\S+) (\S+) (.+)$/gm);
  for (const [, apiVersion = "", kind = "", namespace, name = ""] of lines) {
    items.push(toItem({ apiVersion, kind, name, namespace: namespace === "-" ? undefined : namespace }));
  }
  return items;
}

/** Undefined when a name is unknown. */
export function formatNames(items: Item[]): string | undefined {
  if (items.some(({ name }) => name === undefined)) return undefined;
  return items
    .map(({ apiVersion, kind, namespace = "-", name }) => `${apiVersion} ${kind} ${namespace} ${name}`)
    .sort()
    .join("\n");
}

export function formatDigests(items: Item[]): string {
  const sorted = items.map((item) => [...headingsOf(item), item.digest].join("\0")).sort();
  let [text, lastKind, lastPlace] = ["", "", ""];
  for (const [kind = "", place = "", digest] of sorted.map((key) => key.split("\0"))) {
    if (kind !== lastKind) text += kind + place;
    else if (place !== lastPlace) text += place;
    text += digest;
    [lastKind, lastPlace] = [kind, place];
  }
  return text.trimStart();
}

/** Counts the bytes that `formatDigests` takes, an item at a time. */
export class DigestsSize {
  readonly #headings = new Set<string>();
  #bytes = DIGESTS.length;

  /** The size that one more item would give. */
  with(item: Item): number {
    const [kind, place] = headingsOf(item);
    const headings = (this.#headings.has(kind) ? "" : kind) + (this.#headings.has(kind + place) ? "" : place);
    return this.#bytes + Buffer.byteLength(headings) + DIGEST_LENGTH;
  }

  add(item: Item): void {
    const [kind, place] = headingsOf(item);
    this.#bytes = this.with(item);
    this.#headings.add(kind).add(kind + place);
  }
}

function headingsOf({ apiVersion, kind, namespace = "" }: Item): [kind: string, place: string] {
  return [`\n${apiVersion} ${kind}`, ` ${namespace}:`];
}
