/** Slots of the shared memory, after the 64 bits that count runs. */
const RUNNING = 0;
const LOADS = 1;
const UNREAD = 2;

const CLOSED = -1n;
const MOST_UNREAD = 1_000;

/** Memory that a thread shares with the operator, which can read it even while the thread is blocked or has crashed. */
export class SharedState {
  readonly #lastBegun: BigInt64Array;
  readonly #slots: Int32Array;

  constructor(readonly buffer = new SharedArrayBuffer(8 + 3 * 4)) {
    this.#lastBegun = new BigInt64Array(buffer, 0, 1);
    this.#slots = new Int32Array(buffer, 8);
  }

  /** Whether the run may begin. Runs come in rising order. */
  beginRun(run: number): boolean {
    const previous = Atomics.load(this.#lastBegun, 0);
    return previous !== CLOSED && Atomics.compareExchange(this.#lastBegun, 0, previous, BigInt(run)) === previous;
  }

  /** Lets no further run begin, and gives the last that did. Those after it can go to another thread. Call it once. */
  refuseRuns(): number {
    return Number(Atomics.exchange(this.#lastBegun, 0, CLOSED));
  }

  /** The id of the handler whose code the thread entered last, or 0 for its own. */
  get running(): number {
    return Atomics.load(this.#slots, RUNNING);
  }

  set running(handler: number) {
    Atomics.store(this.#slots, RUNNING, handler);
  }

  /** Loading code blocks a thread, through no fault of a handler. */
  get isLoading(): boolean {
    return Atomics.load(this.#slots, LOADS) > 0;
  }

  async whileLoading<T>(load: () => Promise<T>): Promise<T> {
    Atomics.add(this.#slots, LOADS, 1);
    try {
      return await load();
    } finally {
      Atomics.sub(this.#slots, LOADS, 1);
    }
  }

  /** Holds up a thread that logs faster than the operator can write, which would otherwise fill the memory. */
  countLineSent(): void {
    const unread = Atomics.add(this.#slots, UNREAD, 1) + 1;
    if (unread < MOST_UNREAD) return;
    for (let left = unread; left > 0; left = Atomics.load(this.#slots, UNREAD)) Atomics.wait(this.#slots, UNREAD, left);
  }

  countLineRead(): void {
    if (Atomics.sub(this.#slots, UNREAD, 1) === 1) Atomics.notify(this.#slots, UNREAD);
  }
}
