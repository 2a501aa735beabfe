import { PRIORITIES, priorityOf } from "../model/reasons.ts";
import type { Work, WorkQueue } from "./work-queue.ts";

/** The queue of one kind, and what runs its work. */
export interface Lane {
  queue: WorkQueue;
  limit: number;
  run(key: string): Promise<void>;
}

interface Candidate {
  lane: Lane;
  work: Work;
  running: number;
}

/** Work that has waited this long is aged. */
export const AGEING = 30_000;
/** Aged work gets one start in this many. Promoting all of it would put a whole replay ahead of fresh work. */
const AGED_TURN = 4;

/** Shares a number of slots among kinds: by priority, then to the kind with the fewest runs, then to the oldest work. */
export class Scheduler {
  readonly #running = new Map<Lane, number>();
  #used = 0;
  #starts = 0;
  #awake = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly capacity: number) {}

  add(lane: Lane): void {
    this.#running.set(lane, 0);
  }

  /** Starts work once the caller has finished adding it, so that a batch is weighed whole. */
  wake(): void {
    if (this.#awake) return;
    this.#awake = true;
    queueMicrotask(() => {
      this.#awake = false;
      for (let next = this.#choose(); next; next = this.#choose()) void this.#start(next);
    });
  }

  #choose(): Candidate | undefined {
    const candidates = [...this.#running].flatMap(([lane, running]) =>
      running < lane.limit ? lane.queue.heads().map((work) => ({ lane, work, running })) : [],
    );
    const aged = candidates.filter(({ work }) => Date.now() - work.dueAt >= AGEING).sort(byAge);
    if (this.#used < this.capacity) {
      return (this.#starts % AGED_TURN === AGED_TURN - 1 && aged[0]) || candidates.sort(byUrgency)[0];
    }
    // Runs that hold every slot may be waiting for a resource of another kind, so in the end each kind gets one.
    if (candidates.some(isShutOut)) this.#lookAgainSoon();
    return aged.find(isShutOut);
  }

  async #start({ lane, work }: Candidate): Promise<void> {
    this.#starts++;
    this.#count(lane, 1);
    lane.queue.take(work.key);
    try {
      await lane.run(work.key);
    } finally {
      lane.queue.done(work.key);
      this.#count(lane, -1);
      this.wake();
    }
  }

  #count(lane: Lane, change: number): void {
    this.#used += change;
    this.#running.set(lane, (this.#running.get(lane) ?? 0) + change);
  }

  #lookAgainSoon(): void {
    if (this.#timer) return;
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      this.wake();
    }, 1000).unref();
  }
}

const isShutOut = ({ running }: Candidate) => running === 0;
const rankOf = ({ work }: Candidate) => PRIORITIES.indexOf(priorityOf(work.reasons));
const byAge = (a: Candidate, b: Candidate) => a.work.dueAt - b.work.dueAt;
const byUrgency = (a: Candidate, b: Candidate) => rankOf(a) - rankOf(b) || a.running - b.running || byAge(a, b);
