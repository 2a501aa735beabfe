import { resolveWatches } from "@coxswain/watches";
import fc from "fast-check";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { ResourceState } from "../src/controller/resource-state.ts";

beforeEach(() => {
  vi.useFakeTimers({ now: 0 });
  vi.spyOn(Math, "random").mockReturnValue(0);
});
afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

const HOUR = 3_600_000;
const FINALIZER = "example.com/cleanup";
const PAUSED = { annotations: { "coxswain/paused": "true" } };
const site = (metadata = {}, name = "a") => ({
  apiVersion: "example.com/v1",
  kind: "Site",
  metadata: { name, namespace: "shop", uid: `uid-${name}`, resourceVersion: "1", generation: 1, ...metadata },
  status: { conditions: [{ type: "Successful", status: "True", observedGeneration: 1 }] },
});
const settings = { apiVersion: "v1", kind: "ConfigMap", namespace: "shop", name: "settings" };
const drift = { type: "dependent", object: settings, event: "update" };

function stateOf(keys = {}, metadata = {}) {
  const input = { group: "example.com", version: "v1", kind: "Site", runner: "x", retry: { initial: "1s", max: "5s" } };
  const [watch] = resolveWatches([{ ...input, ...keys }]);
  return new ResourceState(site(metadata), 0, { watch, period: HOUR });
}
function led(keys = {}, metadata = {}) {
  const state = stateOf(keys, metadata);
  state.lead();
  return state;
}
const finish = (state, outcome = { ok: true }, rest = {}) =>
  state.finish({ outcome, changed: new Set(), reasons: [], ...rest });
function run(state, outcome, rest) {
  if (!state.work) state.addReason({ type: "created" });
  state.start();
  return finish(state, outcome, rest);
}
/** The next run, as its reasons and its distance from now. */
const next = ({ work }) => work && [work.reasons.map(({ type }) => type).join(), work.dueAt - Date.now()];

describe("a run", () => {
  test("takes a resource from queued through running to rest", () => {
    const state = stateOf();
    const phases = [state.phase];
    for (const step of [
      () => state.lead(),
      () => state.addReason({ type: "created" }),
      () => state.start(),
      () => finish(state),
    ]) {
      step();
      phases.push(state.phase);
    }
    expect(phases).toEqual(["standby", "ready", "queued", "running", "ready"]);
    expect([next(state), state.rest]).toEqual([["resync", HOUR], { until: { type: "resync", dueAt: HOUR } }]);
  });

  test("answers for all reasons before it, and those during it merge into one more", () => {
    const state = led();
    state.addReason(drift, { debounce: 5000 });
    state.addReason({ type: "changed" });
    expect(state.start().reasons.map(({ type }) => type)).toEqual(["changed", "dependent"]);
    expect(state.work).toBeUndefined();
    for (const path of ["spec.a", "spec.b"]) state.addReason({ type: "changed", paths: [path] });
    expect(() => state.start()).toThrow("running already");
    finish(state);
    expect([state.work.reasons, state.rest]).toEqual([[{ type: "changed", paths: ["spec.a", "spec.b"] }], undefined]);
  });

  test("that fails is retried ever later, until one succeeds", () => {
    const state = led();
    const delays = Array.from({ length: 5 }, () => run(state, { ok: false, message: "no" }) && next(state)[1]);
    expect([delays, state.phase, state.retries, state.rest]).toEqual([
      [1000, 2000, 4000, 5000, 5000],
      "failed",
      true,
      undefined,
    ]);
    run(state);
    run(state, { ok: false, message: "no" });
    expect(next(state)).toEqual(["retry", 1000]);
  });

  test.for([
    ["a permanent failure", { ok: false, message: "no", permanent: true }, {}, ["resync", HOUR], false],
    ["a requeue", { ok: true, requeueAfter: 30 }, {}, ["requeue", 30], true],
    ["a requeue in the past", { ok: true, requeueAfter: -Infinity }, {}, ["requeue", 0], true],
    ["an infinite requeue", { ok: true, requeueAfter: Infinity }, {}, ["requeue", 8.64e15], true],
    ["a status that was not written", { ok: true }, { isStatusBehind: true }, ["retry", 1000], false],
    ["a removal that it missed", { ok: true }, { reasons: [drift] }, ["dependent", 0], false],
  ])("with %s plans the next", ([, outcome, rest, expected, isAtRest]) => {
    const state = led();
    run(state, outcome, rest);
    expect([next(state), state.rest !== undefined]).toEqual([expected, isAtRest]);
  });

  test("is not held up by a retry that is planned", () => {
    const state = led();
    run(state, { ok: false, message: "no" });
    state.addReason({ type: "changed" });
    expect(next(state)).toEqual(["changed", 0]);
  });

  test("keeps its reasons when it is postponed", () => {
    const state = led();
    run(state, { ok: true, requeueAfter: 0 });
    state.postpone();
    expect(next(state)).toEqual(["requeue", 500]);
  });
});

describe("a debounce", () => {
  test("waits for quiet, but no longer than five times its length", () => {
    const state = led();
    const dueTimes = Array.from({ length: 12 }, () => {
      state.addReason(drift, { debounce: 2000 });
      vi.advanceTimersByTime(1000);
      return state.work.dueAt / 1000;
    });
    expect(dueTimes).toEqual([2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10]);
  });

  test("never delays what is due already, or planned sooner", () => {
    const [due, planned] = [led(), led()];
    due.addReason({ type: "changed" });
    run(planned, { ok: true, requeueAfter: 500 });
    for (const state of [due, planned]) state.addReason(drift, { debounce: 2000 });
    expect([next(due), next(planned)]).toEqual([
      ["changed,dependent", 0],
      ["dependent,requeue", 500],
    ]);
  });
});

describe("holding back", () => {
  test("a paused resource keeps its reasons, and its wait begins when it is unpaused", () => {
    const state = led({}, PAUSED);
    expect(state.addReason(drift)).toEqual([{ type: "ignored", cause: "paused", object: settings }]);
    expect([state.phase, state.work]).toEqual(["paused", undefined]);
    vi.advanceTimersByTime(HOUR);
    state.update(site());
    expect(next(state)).toEqual(["dependent", 0]);
  });

  test("one that is being deleted runs only while it holds the finalizer", () => {
    const deleting = { deletionTimestamp: "2026-01-01T00:00:00Z" };
    const state = led({ finalizer: { name: FINALIZER } }, { ...deleting, finalizers: [FINALIZER] });
    state.addReason({ type: "deleting" });
    expect(next(state)).toEqual(["deleting", 0]);
    state.update(site({ ...deleting, finalizers: ["example.com/theirs"] }));
    expect(state.work).toBeUndefined();
  });

  test("one that a run has found gone gets no other, unless it comes back", () => {
    const state = led();
    run(state, { ok: true, requeueAfter: 0 }, { isOver: true });
    expect([state.work, state.rest]).toEqual([undefined, undefined]);
    state.update(site());
    expect(next(state)).toEqual(["requeue", 0]);
  });

  test("one that has gone finishes its run, and gets no other", () => {
    const state = led();
    state.addReason({ type: "created" });
    state.start();
    state.remove();
    finish(state, { ok: false, message: "no" });
    expect([state.phase, state.work, state.rest, state.retries]).toEqual(["gone", undefined, undefined, false]);
  });
});

describe("taking the lead", () => {
  const current = { isCurrent: true, next: { type: "requeue", dueAt: 70 } };

  test.for([
    ["all", undefined, ["startup", 0]],
    ["changed", undefined, ["startup", 0]],
    ["changed", { isCurrent: false }, ["downtime", 0]],
    ["changed", current, ["requeue", 70]],
    ["ignore", undefined, ["resync", HOUR]],
  ])("with startup: %s and the checkpoint %j plans %j", ([startup, checkpoint, expected]) => {
    const state = stateOf({ startup });
    const events = state.lead({ checkpoint });
    expect([next(state), events]).toEqual([expected, expected[1] ? [{ type: "ignored", cause: "startup" }] : []]);
  });

  test("keeps what a standby has heard only where the start-up mode would not find it", () => {
    const [ignoring, checking] = [stateOf({ startup: "ignore" }), stateOf({ startup: "changed" })];
    for (const state of [ignoring, checking]) expect([state.addReason(drift), state.work]).toEqual([[], undefined]);
    ignoring.lead({ checkpoint: undefined });
    checking.lead({ checkpoint: current });
    expect([next(ignoring), next(checking)]).toEqual([
      ["dependent", 0],
      ["requeue", 70],
    ]);
  });

  test("again keeps a retry, with startup: ignore", () => {
    const state = led({ startup: "ignore" });
    run(state, { ok: false, message: "no" });
    state.standBy();
    state.lead({ checkpoint: undefined });
    expect(next(state)).toEqual(["retry", 1000]);
  });
});

describe("a fight", () => {
  const changed = new Set(["ConfigMap shop/settings"]);

  test("slows runs down after five rounds, and drops none", () => {
    const state = led();
    const rounds = Array.from({ length: 8 }, () => {
      run(state, undefined, { changed });
      return [
        state
          .addReason(drift)
          .map(({ reason }) => reason)
          .join(),
        next(state)[1],
      ];
    });
    expect(rounds.slice(4)).toEqual([
      ["", 0],
      ["ReconcileLoop", 1000],
      ["ReconcileLoop", 2000],
      ["ReconcileLoop", 4000],
    ]);
    state.addReason({ type: "changed" });
    expect(next(state)).toEqual(["changed,dependent", 0]);
  });

  test.for([
    ["another resource is warned of", "b", changed, ["ContestedObject"]],
    ["another resource is none if the run leaves the object alone", "b", new Set(), []],
    ["a namesake is none", "a", changed, []],
  ])("with %s", ([, name, changed, warnings]) => {
    const state = led();
    state.addReason(drift, {
      author: { apiVersion: "example.com/v1", kind: "Site", namespace: "shop", name, uid: "other" },
    });
    expect(run(state, undefined, { changed }).map(({ reason }) => reason)).toEqual(warnings);
  });
});

test("whatever happens, a reason waits until a run starts, and the resource is not at rest meanwhile", () => {
  const actions = [
    "reason",
    "debounced",
    "start",
    "succeed",
    "fail",
    "pause",
    "unpause",
    "standBy",
    "lead",
    "postpone",
    "wait",
  ];
  const holds = fc.property(fc.array(fc.constantFrom(...actions), { maxLength: 60, size: "max" }), (steps) => {
    const state = led({ startup: "ignore" });
    const model = { isOwed: false, isRunning: false, isLed: true, isPaused: false };
    for (const step of steps) {
      const mayStart = state.work && !model.isRunning;
      if (step === "reason" || step === "debounced") {
        state.addReason(drift, { debounce: step === "reason" ? 0 : 100 });
        model.isOwed = true;
      } else if (step === "start" && mayStart) {
        if (model.isOwed) expect(state.start().reasons).toContainEqual(drift);
        else state.start();
        Object.assign(model, { isOwed: false, isRunning: true });
      } else if ((step === "succeed" || step === "fail") && model.isRunning) {
        finish(state, { ok: step === "succeed", message: "" });
        model.isRunning = false;
      } else if (step === "pause" || step === "unpause") {
        model.isPaused = step === "pause";
        state.update(site(model.isPaused ? PAUSED : {}));
      } else if (step === "standBy" || (step === "lead" && !model.isRunning)) {
        model.isLed = step === "lead";
        state[step]({ checkpoint: undefined });
      } else if (step === "postpone" && mayStart) state.postpone();
      else if (step === "wait") vi.advanceTimersByTime(80);

      if (!model.isLed || model.isPaused) expect(state.work).toBeUndefined();
      else if (model.isOwed) expect(state.work.dueAt - Date.now()).toBeLessThanOrEqual(500);
      if (model.isOwed || model.isRunning) expect(state.rest).toBeUndefined();
    }
  });
  fc.assert(holds, { seed: 1, numRuns: 200 });
});
