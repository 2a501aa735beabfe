import type { Reason } from "../model/contract.ts";
import { mergeReasons, PRIORITIES, type Priority, priorityOf } from "../model/reasons.ts";
import { type Delayed, Delays } from "./delays.ts";

export interface Work extends Delayed {
  key: string;
  /** When its first reason came, which is before `dueAt` if it was deferred. */
  causedAt: number;
}

interface Deferred extends Delayed {
  causedAt: number;
  deadline: number;
}

/**
 * Holds at most one piece of work for each key, with all its reasons, its highest priority and its earliest due time.
 * A key that has been taken is not offered again until it is `done`, so two runs of one resource never overlap.
 */
export class WorkQueue {
  readonly #due = new Map<string, Work>();
  readonly #offered: Record<Priority, Set<Work>> = { fresh: new Set(), drift: new Set(), routine: new Set() };
  readonly #taken = new Set<string>();
  /** Events that wait out a debounce or a slowdown. */
  readonly #deferred = new Delays<Deferred>((key, { reasons, causedAt }) => this.add(key, reasons, causedAt));
  /** The next resync, requeue or retry. Any run makes it needless. */
  readonly #planned = new Delays<Delayed>((key, { reasons }) => this.add(key, reasons));

  /** `onAdd` is called when there may be new work on offer; `isNew` unless it was merged into earlier work. */
  constructor(private readonly onAdd: (isNew: boolean) => void) {}

  get depth(): number {
    return this.#due.size;
  }

  add(key: string, reasons: readonly Reason[], causedAt = Date.now()): void {
    const isNew = !this.#due.has(key);
    const work = this.#due.get(key) ?? { key, reasons: [], dueAt: Date.now(), causedAt };
    const former = priorityOf(work.reasons);
    work.reasons = mergeReasons(work.reasons, reasons);
    if (priorityOf(work.reasons) !== former) this.#offered[former].delete(work);
    this.#due.set(key, work);
    this.#offer(work);
    this.onAdd(isNew);
  }

  /** Adds once the key has been quiet for `delay`, or `limit` after the first call. */
  defer(key: string, reason: Reason, delay: number, limit = delay): void {
    const now = Date.now();
    const { reasons = [], causedAt = now, deadline: earlier = now + limit } = this.#deferred.get(key) ?? {};
    const deadline = Math.min(earlier, now + limit);
    const dueAt = Math.min(now + delay, deadline);
    this.#deferred.set(key, { reasons: mergeReasons(reasons, [reason]), causedAt, deadline, dueAt });
  }

  plan(key: string, planned: Delayed): void {
    this.#planned.set(key, planned);
  }

  /** The work that has been on offer longest, for each priority that has any, the most urgent first. */
  heads(): Work[] {
    return PRIORITIES.flatMap((priority) => this.#offered[priority].values().next().value ?? []);
  }

  /** The run starts after every event so far, so it also answers for those that were deferred. */
  take({ key, dueAt, causedAt }: Work): Work {
    this.#taken.add(key);
    return { key, dueAt, causedAt, reasons: this.remove(key) };
  }

  done(key: string): void {
    this.#taken.delete(key);
    const work = this.#due.get(key);
    if (work) this.#offer(work);
  }

  /** Drops all work for the key, and returns the reasons that had already come. */
  remove(key: string): Reason[] {
    const work = this.#due.get(key);
    if (work) this.#offered[priorityOf(work.reasons)].delete(work);
    this.#due.delete(key);
    this.#planned.take(key);
    return mergeReasons(work?.reasons ?? [], this.#deferred.take(key)?.reasons ?? []);
  }

  next(key: string): Delayed | undefined {
    const candidates = [this.#due.get(key), this.#deferred.get(key), this.#planned.get(key)];
    return candidates.filter((item) => item !== undefined).sort((a, b) => a.dueAt - b.dueAt)[0];
  }

  /** Whether a reason has come for the key, and waits. */
  has(key: string): boolean {
    return this.#due.has(key) || this.#deferred.get(key) !== undefined;
  }

  #offer(work: Work): void {
    if (!this.#taken.has(work.key)) this.#offered[priorityOf(work.reasons)].add(work);
  }
}
