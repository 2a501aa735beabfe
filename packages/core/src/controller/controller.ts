import { randomUUID } from "node:crypto";
import { messageOf } from "../kube/api-error.ts";
import { type KubeObject, refOf } from "../kube/objects.ts";
import { isPaused } from "../model/annotations.ts";
import type { ResourceEvent } from "../model/events.ts";
import { WorkQueue } from "../queue/work-queue.ts";
import { Reconciler } from "../run/reconciler.ts";
import type { SourceEvent } from "../sources/sink.ts";
import { Sources } from "../sources/sources.ts";
import { slotOf } from "../support/text.ts";
import { LONGEST_TIMER, pause } from "../support/time.ts";
import { Checkpoints } from "./checkpoints.ts";
import type { ControllerOptions, ControllerSnapshot, ResourceSnapshot } from "./options.ts";
import { type Policy, ResourceState } from "./resource-state.ts";

interface ActiveRun {
  state: ResourceState;
  startedAt: number;
  cancel(why: string): void;
  ended: Promise<void>;
}

/** The checkpoint waits this long for the echoes of the last writes; one that it lacks costs a run at the next start. */
const ECHO_TIME = 300;

/**
 * Serves one watch. Each event of its sources moves the state of one resource; the queue and the checkpoint follow
 * that state; and the scheduler calls back when it is a resource's turn to run.
 */
export class Controller {
  readonly #states = new Map<string, ResourceState>();
  /** By key. The run of a deleted resource is still here when its namesake has come. */
  readonly #runs = new Map<string, ActiveRun>();
  /** The shards whose resources this replica runs. */
  readonly #shards = new Set<number>();
  /** Counts each `begin` and `end` of a shard, so that a slow one sees when it has been overtaken. */
  readonly #turns = new Map<number, number>();
  readonly #policy: Policy;
  readonly #sources: Sources;
  readonly #queue: WorkQueue;
  readonly #reconciler: Reconciler;
  readonly #checkpoints: Checkpoints | undefined;
  #listed: Promise<void> | undefined;

  constructor(private readonly options: ControllerOptions) {
    const { bound, informers, running, slots, client, log, gateway, noMoreRetries } = options;
    const { watch } = bound;
    this.#policy = { watch, period: watch.reconcilePeriod ?? options.reconcilePeriod };
    this.#sources = new Sources(watch, informers, (event) => this.#receive(event), bound.runner.needsManagedFields);
    this.#reconciler = new Reconciler({ bound, client, log, gateway, scope: this.#sources, noMoreRetries });
    this.#checkpoints = Checkpoints.ifNeeded(options, this.#sources, this.#policy.period);
    this.#queue = new WorkQueue({
      running,
      onDue: ({ key, reasons }) => this.#emit(this.#states.get(key), { type: "queued", reasons }),
      onOffer: () => slots.scheduler.wake(),
    });
  }

  /** Begins to watch. Nothing runs before `begin`. */
  start(): void {
    const { scheduler, limit } = this.options.slots;
    scheduler.add({ queue: this.#queue, limit, run: (key) => this.#run(key) });
    this.#listed = this.#sources.start();
  }

  /** Takes a shard on, and lets the start-up mode decide which of its resources run. */
  async begin(shard: number): Promise<void> {
    const { log } = this.options;
    const { startup } = this.#policy.watch;
    const isCurrent = this.#takeTurn(shard);
    await this.#listed;
    await Promise.all(this.#runsOf(shard).map(({ ended }) => ended));
    if (isCurrent()) await this.#checkpoints?.open(shard, () => this.#statesOf(shard), isCurrent);
    if (!isCurrent()) return;
    this.#shards.add(shard);
    const states = this.#statesOf(shard);
    for (const state of states) this.#adopt(state);
    const due = states.filter(({ phase }) => phase === "queued").length;
    log.info("Watching", { startup, resources: states.length, due });
    if (startup === "ignore") {
      log.warn('With "startup: ignore", changes made while the operator was down are not reconciled');
    }
  }

  /** Resolves when the shard's runs have ended. With a `cancellation`, which says why, it aborts them first. */
  async end(shard: number, cancellation?: string): Promise<void> {
    const isCurrent = this.#takeTurn(shard);
    this.#standBy(shard);
    const runs = this.#runsOf(shard);
    if (cancellation) for (const run of runs) run.cancel(cancellation);
    await Promise.all(runs.map(({ ended }) => ended));
    if (!this.#checkpoints) return;
    await pause(Math.max(0, this.options.informers.options.writes.lastWriteAt + ECHO_TIME - performance.now()));
    if (isCurrent()) await this.#checkpoints.close(shard);
  }

  /** Lets go of all resources and their timers. Call it after `end`, and once the informers have stopped. */
  stop(): void {
    for (const key of this.#states.keys()) this.#queue.delete(key);
    this.#states.clear();
  }

  /** Cheap: the resources are looked at only when they are asked for. */
  snapshot(): ControllerSnapshot {
    return {
      limit: this.options.slots.limit,
      depth: this.#queue.depth,
      startTimes: Array.from(this.#runs.values(), ({ startedAt }) => startedAt),
      problems: () => this.#sources.problems(),
      resources: (name) =>
        [...this.#states.values()].filter(({ ref }) => ref.name === (name ?? ref.name)).map(snapshotOf),
    };
  }

  /** The sink of all the watch's sources. */
  #receive(event: SourceEvent): void {
    if (event.type === "widened") this.#checkpoints?.widen();
    else if (event.type === "added") this.#add(event.key, event.object, event.existed);
    else this.#move(event);
  }

  #add(key: string, object: KubeObject, existed: boolean): void {
    // By name, so that a resource and its namesake never run on two replicas at once.
    const state = new ResourceState(object, slotOf(key, this.options.leadership.shards), this.#policy);
    this.#states.set(key, state);
    // The run of a deleted resource may end in peace, unless its writes could now hit those of a namesake.
    const run = this.#runs.get(key);
    if (run && run.state.uid !== state.uid) run.cancel("its resource was deleted and made again");
    if (!this.#shards.has(state.shard)) return;
    if (existed) this.#adopt(state);
    else this.#follow(state, state.lead());
  }

  #move(event: Exclude<SourceEvent, { type: "added" | "widened" }>): void {
    const { key, ...news } = event;
    const state = this.#states.get(key);
    if (!state) return;
    if (news.type === "updated") state.update(news.object);
    if (news.type === "ignored" && state.phase !== "standby") this.#emit(state, news);
    if (news.type === "removed") state.remove();
    this.#follow(state, news.type === "reason" ? state.addReason(news.reason, news) : []);
    if (news.type !== "removed") return;
    this.#states.delete(key);
    this.#emit(state, news);
    // A namesake is added in the same turn, if there is one.
    queueMicrotask(() => void this.#forget(state));
  }

  #adopt(state: ResourceState): void {
    const events = state.lead({ checkpoint: this.#checkpoints?.recall(state) });
    for (const event of events) this.#emit(state, event);
    this.#enqueue(state);
  }

  #standBy(shard: number): void {
    this.#shards.delete(shard);
    for (const state of this.#statesOf(shard)) {
      state.standBy();
      this.#enqueue(state);
    }
  }

  /** Brings the observers, the queue and the checkpoint up to a state that has moved. */
  #follow(state: ResourceState, events: ResourceEvent[]): void {
    for (const event of events) this.#emit(state, event);
    this.#enqueue(state);
    this.#checkpoints?.touch(state);
  }

  #enqueue(state: ResourceState): void {
    if (this.#states.get(state.key) !== state) return;
    const { work } = state;
    if (work) this.#queue.set(work);
    else this.#queue.delete(state.key);
  }

  async #run(key: string): Promise<void> {
    const state = this.#states.get(key);
    if (!state) return;
    if (!this.options.leadership.holds(state.shard)) {
      // The Lease is in doubt: it is renewed or given up in a moment.
      state.postpone();
      this.#follow(state, []);
      return;
    }
    const cancellation = new AbortController();
    const cancel = (why: string) => cancellation.abort(new Error(why));
    const { timeout } = this.#policy.watch;
    const limit =
      timeout && setTimeout(cancel, Math.min(timeout, LONGEST_TIMER), `it timed out after ${timeout / 1000} s`);
    const ended = this.#reconcile(state, cancellation.signal)
      .catch((error) => this.options.log.error(`Cannot run ${key}: ${messageOf(error)}`, { error }))
      .finally(() => {
        clearTimeout(limit);
        this.#runs.delete(key);
        if (state.phase === "gone") void this.#forget(state);
      });
    this.#runs.set(key, { state, startedAt: Date.now(), cancel, ended });
    await ended;
  }

  async #reconcile(state: ResourceState, signal: AbortSignal): Promise<void> {
    const { leadership } = this.options;
    const { reasons, dueAt } = state.start();
    const [run, wait, began] = [randomUUID().slice(0, 8), Math.max(0, Date.now() - dueAt), performance.now()];
    const wasFailing = state.isFailing;
    this.#emit(state, { type: "run-started", run, reasons, wait });
    const { settling } = this.#sources.dependents;
    settling?.beginRun(state.key);
    const result = await this.#reconciler.reconcile({
      id: run,
      reasons,
      signal,
      prepared: this.#checkpoints?.beforeRun(state),
      latest: () => state.object,
      isGone: () => state.phase === "gone",
      isSuperseded: () => state.work?.isDelayed === false,
      mayWrite: () => leadership.holds(state.shard),
      emit: (event) => this.#emit(state, event),
    });
    const events = state.finish(result);
    const { outcome } = result;
    const ending = outcome.ok
      ? ({ result: "succeeded", requeueAfter: outcome.requeueAfter } as const)
      : ({ result: signal.aborted ? "cancelled" : "failed", message: outcome.message } as const);
    const duration = Math.round(performance.now() - began);
    const recovered = outcome.ok && wasFailing;
    const { retries } = state;
    this.#follow(state, [
      { type: "run-ended", run, reasons, wait, duration, ...ending, recovered, retries },
      ...events,
    ]);
    settling?.endRun(state.key, result.impressions);
  }

  /** Lets the runner clean up after a resource, unless a run or a namesake still needs what it has. */
  async #forget({ key, object }: ResourceState): Promise<void> {
    if (this.#runs.has(key) || this.#states.has(key)) return;
    try {
      await this.options.bound.runner.forget?.(refOf(object));
    } catch (error) {
      this.options.log.warn(`Cannot clean up after ${key}: ${messageOf(error)}`);
    }
  }

  #emit(state: ResourceState | undefined, event: ResourceEvent): void {
    if (state) this.options.observe(state.ref, event);
  }

  #statesOf(shard: number): ResourceState[] {
    return [...this.#states.values()].filter((state) => state.shard === shard);
  }

  #runsOf(shard: number): ActiveRun[] {
    return [...this.#runs.values()].filter(({ state }) => state.shard === shard);
  }

  #takeTurn(shard: number): () => boolean {
    const turn = (this.#turns.get(shard) ?? 0) + 1;
    this.#turns.set(shard, turn);
    return () => this.#turns.get(shard) === turn;
  }
}

function snapshotOf({ ref, shard, phase, object, work }: ResourceState): ResourceSnapshot {
  return { ref, shard, phase, paused: isPaused(object), next: work };
}
