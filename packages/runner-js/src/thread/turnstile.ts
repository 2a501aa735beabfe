/**
 * The number of the last run that a thread has begun, in memory that both sides share. Closing it tells for certain
 * which runs a blocked thread will never begin, so that they can go to another.
 */
export type Turnstile = BigInt64Array;

const CLOSED = -1n;

export function createTurnstile(): Turnstile {
  return new BigInt64Array(new SharedArrayBuffer(8));
}

/** Whether the run may begin. Runs come in order, from 1. */
export function pass(turnstile: Turnstile, run: number): boolean {
  const previous = BigInt(run - 1);
  return Atomics.compareExchange(turnstile, 0, previous, BigInt(run)) === previous;
}

/** Gives the last run that passed. Call it once. */
export function close(turnstile: Turnstile): number {
  return Number(Atomics.exchange(turnstile, 0, CLOSED));
}
