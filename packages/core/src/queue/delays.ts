import type { Reason } from "../model/contract.ts";
import { LONGEST_TIMER } from "../support/time.ts";

export interface Delayed {
  reasons: Reason[];
  /** Milliseconds since the epoch. */
  dueAt: number;
}

/** At most one delayed item for each key. */
export class Delays<Item extends Delayed> {
  readonly #entries = new Map<string, { item: Item; timer: NodeJS.Timeout }>();

  constructor(private readonly onDue: (key: string, item: Item) => void) {}

  get(key: string): Item | undefined {
    return this.#entries.get(key)?.item;
  }

  set(key: string, item: Item): void {
    this.take(key);
    const delay = Math.max(0, Math.ceil(item.dueAt - Date.now()));
    const fire = () => {
      if (delay > LONGEST_TIMER) return this.set(key, item);
      this.#entries.delete(key);
      this.onDue(key, item);
    };
    this.#entries.set(key, { item, timer: setTimeout(fire, Math.min(delay, LONGEST_TIMER)) });
  }

  take(key: string): Item | undefined {
    const entry = this.#entries.get(key);
    clearTimeout(entry?.timer);
    this.#entries.delete(key);
    return entry?.item;
  }
}
