import type { ObjectRef } from "../kube/objects.ts";
import type { Reason, Step } from "./contract.ts";
import type { IgnoredCause } from "./events.ts";

/** One run of a resource. Times are ISO 8601, and durations milliseconds. Nothing here holds a value of an object. */
export interface RunRecord {
  id: string;
  reasons: Reason[];
  startedAt: string;
  /** From being due to starting. */
  wait: number;
  /** Undefined while it runs. */
  duration?: number;
  result: "running" | "succeeded" | "failed" | "cancelled";
  message?: string;
  slowestSteps: Step[];
  changedSteps: string[];
}

/** Alike events that were no reason to run. */
export interface IgnoredEvents {
  cause: IgnoredCause;
  object?: ObjectRef;
  paths?: string[];
  count: number;
  lastAt: string;
}

/** Which resources to explain. */
export interface ResourceQuery {
  /** In any letter case, singular or plural, and optionally followed by `.group`. */
  kind: string;
  name: string;
  /** Default: any. */
  namespace?: string;
}

/** What `coxswain why` shows. */
export interface Explanation {
  resource: ObjectRef;
  paused: boolean;
  /** Set when this replica does not run the resource; `holder` is the one to ask. */
  elsewhere?: { shard: number; holder?: string };
  /** Newest first. */
  runs: RunRecord[];
  /** Steps that reported a change in each of the recent runs, when there are at least two. */
  alwaysChanged: string[];
  ignored: IgnoredEvents[];
  next?: { dueAt: string; reasons: Reason[] };
}
