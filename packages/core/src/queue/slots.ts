import type { BoundRunner } from "../runners.ts";
import { Scheduler } from "./scheduler.ts";

export interface Slots {
  scheduler: Scheduler;
  /** The most runs of this watch at once. */
  limit: number;
}

/** Runs in process mostly wait for the API. */
const RUNS_IN_PROCESS = 16;

/**
 * Returns a function that says where each watch's runs wait, and how many go at once. Kinds that start processes share
 * `budget`, unless the operator gives each kind a number of its own.
 */
export function allotSlots(all: readonly BoundRunner[], budget: number, forEachKind: number | undefined) {
  const shares = ({ runner }: BoundRunner) => runner.startsProcesses === true && forEachKind === undefined;
  const limitOf = (bound: BoundRunner) =>
    bound.watch.maxConcurrentReconciles ?? forEachKind ?? (shares(bound) ? budget : RUNS_IN_PROCESS);
  // Whoever asks for more runs of one kind than the budget has gets them.
  const shared = new Scheduler(Math.max(budget, ...all.filter(shares).map(limitOf)));
  const unshared = new Scheduler(Number.POSITIVE_INFINITY);
  return (bound: BoundRunner): Slots => ({ scheduler: shares(bound) ? shared : unshared, limit: limitOf(bound) });
}
