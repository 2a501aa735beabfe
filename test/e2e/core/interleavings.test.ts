// Random histories against the model of model/world.ts. A failure shrinks to the shortest history that still fails.
// To look further than CI does: MODEL_SEED=7 MODEL_RUNS=200 npx vitest run interleavings
import { setTimeout as sleep } from "node:timers/promises";
import { ControlPlane } from "@coxswain/core/testing";
import fc from "fast-check";
import { afterAll, beforeAll, test } from "vitest";
import { NAMES, World } from "./model/world.ts";

const seed = Number(process.env.MODEL_SEED ?? 1);
const numRuns = Number(process.env.MODEL_RUNS ?? 6);
const TIME_TO_SHRINK = 240_000;

// Without controllers, so that the history alone decides when garbage is collected.
let plane: ControlPlane;
let kind: Awaited<ReturnType<ControlPlane["defineKind"]>>;
beforeAll(async () => {
  plane = await ControlPlane.start();
  kind = await plane.defineKind({ kind: "Widget" });
});
afterAll(() => plane?.stop());

const byOthers = ["edit", "interfere", "interfere", "delete", "delete", "respec", "reset", "remake", "collect"];
const toTheOperator = ["break", "expire", "stop", "crash"];
const step = fc.record({
  action: fc.constantFrom(...byOthers, ...toTheOperator, "settle", "settle", "settle"),
  name: fc.constantFrom(...NAMES),
  object: fc.constantFrom("own", "held", "shared"),
  /** Milliseconds, to land at another point of the runs that are under way. */
  after: fc.constantFrom(0, 5, 30, 100),
});
const history = fc.record({
  steps: fc.array(step, { maxLength: 24, size: "max" }),
  writes: fc.array(fc.constantFrom("apply", "change", "put"), { minLength: 1, maxLength: 5 }),
  delays: fc.array(fc.constantFrom(0, 0, 5, 30), { minLength: 1, maxLength: 7 }),
  observer: fc.constantFrom("none", "throws", "rejects"),
});

/** Histories that chance finds too seldom. They come before the random ones. */
const examples = [
  "settle, stop, edit own a, settle, crash, delete own b",
  "settle, interfere own a, settle, interfere shared a, interfere shared b",
  "settle, reset held a, settle, break, reset held b, expire, settle, remake own a",
].map((text) => {
  const steps = text.split(", ").map((words) => {
    const [action, object = "own", name = "a"] = words.split(" ");
    return { action, object, name, after: 0 };
  });
  return [{ steps, writes: ["apply"], delays: [0, 5], observer: "none" }];
});

test.concurrent.for(["all", "changed", "ignore"])(
  "with startup: %s, each change by others is followed by a run, runs never overlap, and objects stay owned",
  { timeout: 2 * TIME_TO_SHRINK + numRuns * 30_000 },
  async (startup) => {
    const holds = fc.asyncProperty(history, async ({ steps, ...settings }) => {
      const { group, version } = kind;
      const box = { ...kind, gvk: { group, version, kind: kind.kind }, namespace: await plane.createNamespace() };
      await using world = new World(plane, box, { startup, ...settings });
      await world.begin();
      for (const step of steps) await sleep(step.after).then(() => world[step.action](step));
      await world.settle();
    });
    const interruptAfterTimeLimit = TIME_TO_SHRINK + numRuns * 30_000;
    await fc.assert(holds, {
      seed: seed * 10 + startup.length,
      numRuns: numRuns + examples.length,
      examples,
      unbiased: true,
      interruptAfterTimeLimit,
      includeErrorInReport: true,
    });
  },
);
