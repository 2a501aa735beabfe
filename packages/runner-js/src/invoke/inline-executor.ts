import type { Logger } from "@coxswain/core";
import type { Handler } from "../api/handler.ts";
import { traitsOf } from "../load/check-handler.ts";
import type { InlineConsole } from "./inline-console.ts";
import { type Executor, failed } from "./invocation.ts";
import { invoke } from "./invoke.ts";
import { ABANDONED, type TimeLimits, unlessAbandoned } from "./time-limits.ts";

/** Runs a handler in the operator's own thread, and warns when that thread was blocked during a run. */
export function createInlineExecutor(
  handler: Handler,
  log: Logger,
  limits: TimeLimits,
  output?: InlineConsole,
): Executor {
  const period = limits.lagging / 3;
  let active = 0;
  let hasRun = false;
  let lastTick = performance.now();
  const monitor = setInterval(() => {
    const lag = performance.now() - lastTick - period;
    if (hasRun && lag > period) {
      const seconds = (lag / 1000).toFixed(1);
      log.warn(
        `the event loop stood still for ${seconds} s during a run, and probes with it. Isolate a handler that blocks`,
      );
    }
    hasRun = active > 0;
    lastTick = performance.now();
  }, period).unref();

  return {
    traits: traitsOf(handler),
    async execute(invocation, effects, signal) {
      active++;
      hasRun = true;
      // In a thread, each run has its own copy.
      const copy = { ...invocation, vars: structuredClone(invocation.vars) };
      const cancellation = { isAborted: () => signal.aborted, getSignal: () => signal };
      const call = () => invoke(handler, copy, effects, cancellation);
      const work = output ? output.during(effects.mask, call) : call();
      const result = await unlessAbandoned(work, signal, limits.cancelled).finally(() => active--);
      return result ?? failed(ABANDONED);
    },
    close: () => clearInterval(monitor),
  };
}
