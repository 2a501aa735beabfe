import { LONGEST_TIMER } from "../support/time.ts";

/** At most one timer for each key. */
export class Delays {
  readonly #timers = new Map<string, { dueAt: number; timer: NodeJS.Timeout }>();

  constructor(private readonly onDue: (key: string) => void) {}

  /** `dueAt` is in milliseconds since the epoch, and may be further off than one of Node's timers reaches. */
  set(key: string, dueAt: number): void {
    if (this.#timers.get(key)?.dueAt === dueAt) return;
    this.delete(key);
    const delay = Math.max(0, Math.ceil(dueAt - Date.now()));
    const fire = () => {
      this.#timers.delete(key);
      if (delay > LONGEST_TIMER) this.set(key, dueAt);
      else this.onDue(key);
    };
    this.#timers.set(key, { dueAt, timer: setTimeout(fire, Math.min(delay, LONGEST_TIMER)) });
  }

  delete(key: string): void {
    clearTimeout(this.#timers.get(key)?.timer);
    this.#timers.delete(key);
  }
}
