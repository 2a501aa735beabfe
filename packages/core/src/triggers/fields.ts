import { hash } from "node:crypto";
import type { FieldPath } from "@coxswain/watches";
import { stringifyJson } from "../kube/json.ts";
import { isRecord, type KubeObject } from "../kube/objects.ts";
import { BoundedMap } from "../support/collections.ts";
import { meaningfulMetadata } from "./bookkeeping.ts";

/** A digest of each leaf of an object: enough to say where it changed, and not what it holds. */
export interface Fields {
  /** Each a `FieldPath` as JSON. */
  paths: readonly string[];
  digests: readonly number[];
}

// Objects of one role mostly have one shape, and then share their list of paths.
const shapes = new BoundedMap<string, string[]>(500);

/** Unless `statusInDetail`, the status counts as one leaf. */
export function fieldsOf(object: KubeObject, statusInDetail = false): Fields {
  const { apiVersion: _, kind: __, metadata, status, ...content } = object;
  const paths: string[] = [];
  const digests: number[] = [];
  const visit = (value: unknown, path: string): void => {
    const children = Array.isArray(value) ? [...value.entries()] : isRecord(value) ? Object.entries(value) : [];
    for (const [key, child] of children) visit(child, `${path}${path ? "," : "["}${JSON.stringify(key)}`);
    if (children.length > 0 || value === undefined) return;
    paths.push(`${path}]`);
    digests.push(Number.parseInt(hash("sha1", stringifyJson(value)).slice(0, 13), 16));
  };
  const statusLeaf = statusInDetail || status === undefined ? status : stringifyJson(status);
  visit({ metadata: meaningfulMetadata(metadata), ...content, status: statusLeaf }, "");
  const shape = hash("sha1", paths.join());
  if (!shapes.has(shape)) shapes.set(shape, paths);
  return { paths: shapes.get(shape) ?? paths, digests };
}

export function changedPaths(before: Fields, after: Fields): FieldPath[] {
  const earlier = new Map(before.paths.map((path, index) => [path, before.digests[index]]));
  const changed = after.paths.filter((path, index) => earlier.get(path) !== after.digests[index]);
  for (const path of after.paths) earlier.delete(path);
  const paths: FieldPath[] = [...changed, ...earlier.keys()].map((path) => JSON.parse(path));
  // An empty map is a leaf until it gains a key, and then that key is the news.
  const parents = new Set(paths.flatMap((path) => path.map((_, length) => JSON.stringify(path.slice(0, length)))));
  return paths.filter((path) => !parents.has(JSON.stringify(path)));
}

/** The digests at and under `patterns`, as one text. */
export function digestsUnder({ paths, digests }: Fields, patterns: readonly FieldPath[]): string {
  return paths.flatMap((path, index) => (isUnder(JSON.parse(path), patterns) ? path + digests[index] : [])).join();
}

export function isUnder(path: FieldPath, patterns: readonly FieldPath[]): boolean {
  return patterns.some(
    (pattern) => pattern.length <= path.length && pattern.every((key, index) => key === "*" || key === path[index]),
  );
}

export function isStatus(path: FieldPath): boolean {
  return path[0] === "status";
}

/** The values at a path, which may hold wildcards. */
export function valuesAt(value: unknown, [key, ...rest]: FieldPath): unknown[] {
  if (key === undefined) return value === undefined || value === null ? [] : [value];
  if (typeof value !== "object" || value === null) return [];
  const children = key === "*" ? Object.values(value) : Object.hasOwn(value, key) ? [Reflect.get(value, key)] : [];
  return children.flatMap((child) => valuesAt(child, rest));
}
