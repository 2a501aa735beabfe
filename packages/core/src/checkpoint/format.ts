import { isRecord } from "../kube/objects.ts";
import { LAST_DATE } from "../support/time.ts";

/** A kind that was watched for dependents, in one namespace or in all. */
export interface StoredScope {
  apiVersion: string;
  kind: string;
  namespace?: string;
}

/** Says that a resource was reconciled in the state with this digest, and when it is due again. */
export interface CheckpointEntry {
  state: string;
  next?: { type: "resync" | "requeue"; dueAt: number };
}

/** The part of a checkpoint that one ConfigMap holds. */
export interface Page {
  dependents: StoredScope[];
  /** By UID. */
  entries: Map<string, CheckpointEntry>;
}

const VERSION = 1;

/** `{"version": 1, "dependents": [...], "entries": {"<uid>": ["<state>", "resync", <seconds since the epoch>]}}` */
export function formatPage({ dependents, entries }: Page): string {
  const rows = Array.from(entries, ([uid, { state, next }]) => [
    uid,
    next ? [state, next.type, Math.floor(next.dueAt / 1000)] : [state],
  ]);
  return JSON.stringify({ version: VERSION, dependents, entries: Object.fromEntries(rows) });
}

export function parsePage(text: string): Page {
  const page: unknown = JSON.parse(text);
  if (!isRecord(page)) throw new Error("it is not an object");
  if (page.version !== VERSION) throw new Error(`its version is ${JSON.stringify(page.version)}, not ${VERSION}`);
  const { dependents, entries } = page;
  if (!Array.isArray(dependents) || !dependents.every(isScope))
    throw new Error("its dependents are not a list of kinds");
  if (!isRecord(entries)) throw new Error("it has no entries");
  return { dependents, entries: new Map(Object.entries(entries).map(([uid, row]) => [uid, parseEntry(uid, row)])) };
}

function parseEntry(uid: string, row: unknown): CheckpointEntry {
  const [state, type, seconds]: unknown[] = Array.isArray(row) ? row : [];
  if (typeof state === "string" && type === undefined) return { state };
  if (typeof state === "string" && (type === "resync" || type === "requeue")) {
    // A requeue after an infinite time was stored as null.
    if (seconds === null) return { state, next: { type, dueAt: LAST_DATE } };
    if (typeof seconds === "number") return { state, next: { type, dueAt: Math.min(seconds * 1000, LAST_DATE) } };
  }
  throw new Error(`its entry for ${uid} is damaged`);
}

function isScope(scope: unknown): scope is StoredScope {
  return isRecord(scope) && [scope.apiVersion, scope.kind, scope.namespace ?? ""].every((v) => typeof v === "string");
}
