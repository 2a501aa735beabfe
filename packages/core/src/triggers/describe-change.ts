import { type FieldPath, formatPath } from "@coxswain/watches";
import { isRecord, type ManagedFields } from "../kube/objects.ts";
import type { Reason } from "../model/contract.ts";

export const MOST_PATHS = 10;

/** The part of a reason that says what changed, and who changed it. */
export function describeChange(paths: FieldPath[], managers: ManagedFields[] = []): Pick<Reason, "paths" | "manager"> {
  if (paths.length === 0) return {};
  const shown = paths.slice(0, MOST_PATHS);
  // Whoever sets a field comes to manage it. Nobody manages a removed one, so a removal names no one.
  const [latest] = managers
    .filter(({ fieldsV1 }) => shown.some((path) => manages(fieldsV1, path)))
    .sort((a, b) => (b.time ?? "").localeCompare(a.time ?? ""));
  return { paths: shown.map(formatPath), ...(latest?.manager && { manager: latest.manager }) };
}

function manages(fields: unknown, [key, ...rest]: FieldPath): boolean {
  if (!isRecord(fields)) return false;
  const children = Object.values(fields);
  // An entry without children is a value, or a list or map that is managed whole.
  if (key === undefined || children.length === 0) return true;
  // Items are named by their keys, which digests do not tell, so any item will do.
  if (typeof key === "number") return Object.keys(fields).some((name) => name !== "." && manages(fields[name], rest));
  return manages(fields[`f:${key}`], rest);
}
