/** Slots of the shared memory. */
const LAST_BEGUN = 0;
const RUNNING = 1;
const LOADS = 2;
const UNREAD = 3;

const CLOSED = -1n;
const MOST_UNREAD = 1_000n;

/** Memory that a thread shares with the operator, which can read it even while the thread is blocked or has crashed. */
export class SharedState {
  readonly #slots: BigInt64Array;

  constructor(readonly buffer = new SharedArrayBuffer(4 * BigInt64Array.BYTES_PER_ELEMENT)) {
    this.#slots = new BigInt64Array(buffer);
  }

  /** Whether the run may begin. Runs come in rising order. */
  beginRun(run: number): boolean {
    const previous = Atomics.load(this.#slots, LAST_BEGUN);
    return previous !== CLOSED && Atomics.compareExchange(this.#slots, LAST_BEGUN, previous, BigInt(run)) === previous;
  }

  /** Lets no further run begin, and gives the last that did. Those after it can go to another thread. Call it once. */
  refuseRuns(): number {
    return Number(Atomics.exchange(this.#slots, LAST_BEGUN, CLOSED));
  }

  /** The id of the handler whose code the thread entered last, or 0 for its own. */
  get running(): number {
    return Number(Atomics.load(this.#slots, RUNNING));
  }

  set running(handler: number) {
    Atomics.store(this.#slots, RUNNING, BigInt(handler));
  }

  /** Loading code blocks a thread, through no fault of a handler. */
  get isLoading(): boolean {
    return Atomics.load(this.#slots, LOADS) > 0n;
  }

  async whileLoading<T>(load: () => Promise<T>): Promise<T> {
    Atomics.add(this.#slots, LOADS, 1n);
    try {
      return await load();
    } finally {
      Atomics.sub(this.#slots, LOADS, 1n);
    }
  }

  /** Holds up a thread that logs faster than the operator can write, which would otherwise fill the memory. */
  countLineSent(): void {
    const unread = Atomics.add(this.#slots, UNREAD, 1n) + 1n;
    if (unread < MOST_UNREAD) return;
    for (let left = unread; left > 0n; left = Atomics.load(this.#slots, UNREAD))
      Atomics.wait(this.#slots, UNREAD, left);
  }

  countLineRead(): void {
    if (Atomics.sub(this.#slots, UNREAD, 1n) === 1n) Atomics.notify(this.#slots, UNREAD);
  }
}
