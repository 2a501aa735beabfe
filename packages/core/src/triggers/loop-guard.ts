import { idOf, type ObjectRef } from "../kube/objects.ts";
import type { Reason } from "../model/contract.ts";
import { backoff } from "../support/time.ts";

const ROUNDS_AT_FULL_SPEED = 5;
const SLOWDOWN = { initial: 1000, max: 300_000 };
/** A change that comes later than this after a run is no answer to it. */
const ANSWER_TIME = 60_000;

/**
 * Notices when the runs of one resource keep being caused by an object that the run before had changed: a fight with
 * another controller, or a playbook that edits its own spec. It delays those runs, and never drops one.
 */
export class LoopGuard {
  #rounds = 0;
  #changed: readonly string[] = [];
  #endedAt = 0;

  constructor(private readonly resource: ObjectRef) {}

  /** `changed` has the `idOf` each object that the run changed; `causedAt` is when its first reason came. */
  ran(reasons: readonly Reason[], changed: Iterable<string>, causedAt: number): void {
    this.#rounds = reasons.some((reason) => this.#answersLastRun(reason, causedAt)) ? this.#rounds + 1 : 0;
    this.#changed = [...changed];
    this.#endedAt = Date.now();
  }

  /** How long the run for `reason` must wait; 0 outside a loop. */
  delayFor(reason: Reason): number {
    const excess = this.#rounds - ROUNDS_AT_FULL_SPEED + 1;
    return excess > 0 && this.#answersLastRun(reason, Date.now()) ? backoff(excess, SLOWDOWN) : 0;
  }

  #answersLastRun({ type, object }: Reason, at: number): boolean {
    const subject = type === "changed" ? this.resource : object;
    return subject !== undefined && at - this.#endedAt < ANSWER_TIME && this.#changed.includes(idOf(subject));
  }
}

export function describeLoop(resource: ObjectRef, { object = resource, paths, manager, event }: Reason): string {
  const what = event === "delete" ? "is deleted" : `changes${paths ? ` at ${paths.join(", ")}` : ""}`;
  const by = manager ? ` by the field manager "${manager}"` : "";
  return `Runs are slowed down: after each one, ${idOf(object)} ${what} again${by}, which starts the next`;
}
