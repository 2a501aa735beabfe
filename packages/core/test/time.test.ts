import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { hedge } from "../src/support/time.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test.for([
  ["a quick answer is asked for once", [5], 0, [undefined]],
  ["a slow answer still counts", [20, 20], 0, [undefined, true]],
  ["a lost answer is made up for", [1000, 1], 1, [undefined, true]],
])("hedged, %s", async ([, durations, winner, aborted]) => {
  const signals = [];
  const result = hedge(15, (signal) => {
    const index = signals.push(signal) - 1;
    return new Promise((resolve) => setTimeout(resolve, durations[index], index));
  });
  await vi.runAllTimersAsync();
  expect([await result, signals.map((signal) => signal?.aborted)]).toEqual([winner, aborted]);
});
