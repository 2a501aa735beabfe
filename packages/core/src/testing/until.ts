import { setTimeout as sleep } from "node:timers/promises";

type Falsy = false | 0 | "" | null | undefined;

/**
 * Polls until `check` gives something truthy, and resolves to that. It checks at least once, and never twice at a time.
 * It rejects when `check` throws, when `signal` aborts, and after `timeout` (two minutes) with a message naming `what`.
 *
 * @example
 * ```ts
 * const settings = await until("the ConfigMap", () => client.get({ apiVersion: "v1", kind: "ConfigMap", name: "blog" }));
 * ```
 */
export async function until<T>(
  what: string,
  check: () => T,
  { timeout = 120_000, signal }: { /** Milliseconds. */ timeout?: number; signal?: AbortSignal } = {},
): Promise<Exclude<Awaited<T>, Falsy>> {
  // Made here, so that its stack shows who waited.
  const timedOut = new Error(`waited ${timeout / 1000} s in vain for ${what}`);
  const deadline = performance.now() + timeout;
  for (let pause = 10; ; pause = Math.min(pause * 1.5, 150)) {
    const value = await check();
    if (value) return value as Exclude<Awaited<T>, Falsy>;
    if (performance.now() > deadline) throw timedOut;
    await sleep(pause, undefined, { signal });
  }
}
