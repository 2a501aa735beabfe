import type { Watch } from "@coxswain/watches";
import { Checkpointer } from "../checkpoint/checkpointer.ts";
import { groupKindOf, refOf, typeOf } from "../kube/objects.ts";
import type { Scheduler } from "../queue/scheduler.ts";
import { WorkQueue } from "../queue/work-queue.ts";
import type { BoundRunner } from "../runners.ts";
import type { Services } from "../services.ts";
import { pause } from "../support/time.ts";
import type { Explanation } from "../telemetry/explanation.ts";
import type { Logger } from "../telemetry/logger.ts";
import type { ResourceState } from "../telemetry/metrics.ts";
import { RunReporter } from "../telemetry/run-reporter.ts";
import { Agenda } from "./agenda.ts";
import { isPaused } from "./annotations.ts";
import { EventSources } from "./event-sources.ts";
import { Reconciler } from "./reconciler.ts";
import { ResourceWriter } from "./resource-writer.ts";
import type { Resource } from "./resources.ts";
import { Worker } from "./worker.ts";

/** The checkpoint waits this long for the echoes of the last writes; one that it lacks costs a run at the next start. */
const ECHO_TIME = 300;

/** Joins the parts that serve one watch, and takes its shards on and off. */
export class Controller {
  readonly watch: Watch;
  readonly #log: Logger;
  readonly #sources: EventSources;
  readonly #queue: WorkQueue;
  readonly #agenda: Agenda;
  readonly #worker: Worker;
  readonly #checkpointer: Checkpointer | undefined;
  /** Counts each `begin` and `end` of a shard, so that a slow `begin` sees when it has been overtaken. */
  readonly #turns = new Map<number, number>();

  constructor(
    private readonly services: Services,
    { watch, runner, pluginName }: BoundRunner,
    { scheduler, limit }: { scheduler: Scheduler; limit: number },
  ) {
    const { client, leadership, events, history } = services;
    const log = services.log.child({ kind: watch.kind });
    const mayWrite = ({ shard }: Resource) => leadership.holds(shard);
    const metrics = services.metrics.forController(watch, {
      limit,
      depth: () => queue.depth,
      startTimes: () => Array.from(this.#worker.active.values(), ({ startedAt }) => startedAt),
      resources: () => this.#states(),
    });
    const reporter = new RunReporter(log, metrics, history, events, runner.startsProcesses ?? false);
    const ignored = reporter.ignored.bind(reporter);
    const queue = new WorkQueue((isNew) => {
      if (isNew) metrics.queued();
      scheduler.wake();
    });
    const period = watch.reconcilePeriod ?? services.reconcilePeriod;
    const agenda = new Agenda({ watch, period, queue, log, events, metrics, ignored });
    const sources = new EventSources(
      watch,
      { ...services, log, shards: leadership.shards },
      {
        found: (resource) => agenda.shards.has(resource.shard) && agenda.adopt(resource),
        reason: (resource, reason, debounce) => {
          const earlier = this.#worker.active.get(resource.key);
          if (earlier && earlier.resource !== resource) earlier.cancel("its resource was deleted and made again");
          agenda.add(resource, reason, debounce);
        },
        ignored: (resource, event) => agenda.shards.has(resource.shard) && ignored(resource, event),
        touched: (resource) => {
          agenda.resume(resource);
          this.#checkpointer?.touch(resource);
        },
        removed: (resource) => this.#removed(resource),
      },
    );
    const { resources, dependents, triggers, writes } = sources;
    if (watch.startup === "changed" && runner.fingerprint === undefined) {
      log.warn(`The runner ${pluginName} has no fingerprint, so "startup: changed" runs every resource`);
    } else if (watch.startup === "changed") {
      const fingerprint = `${runner.fingerprint} ${period}`;
      const isSettled = (resource: Resource) => this.#isSettled(resource);
      this.#checkpointer = new Checkpointer({ ...services, watch, log, fingerprint, dependents, triggers, isSettled });
    }
    const watchedKinds = new Set([watch, ...watch.triggers].map((gvk) => groupKindOf(typeOf(gvk))));
    const wroteOwner = resources.refresh.bind(resources);
    const scope = { ...services.gateway, writes, dependents, watchedKinds, wroteOwner };
    const writer = new ResourceWriter({
      type: typeOf(watch),
      client,
      log,
      resources,
      mayWrite,
      closing: services.closing,
    });
    const reconciler = new Reconciler(watch, { ...services.stage, runner, pluginName, scope }, writer);
    const checkpointer = this.#checkpointer;
    this.#worker = new Worker({ watch, runner, log, resources, agenda, reconciler, reporter, checkpointer, mayWrite });
    [this.watch, this.#log, this.#sources, this.#queue, this.#agenda] = [watch, log, sources, queue, agenda];
    scheduler.add({ queue, limit, process: (work) => this.#worker.process(work) });
  }

  async begin(shard: number): Promise<void> {
    const turn = this.#nextTurn(shard);
    await this.#sources.ready;
    await Promise.all(this.#runsOf(shard).map(({ ended }) => ended));
    if (this.#turns.get(shard) === turn) await this.#checkpointer?.open(shard, () => this.#resourcesOf(shard));
    if (this.#turns.get(shard) !== turn) return;
    this.#agenda.shards.add(shard);
    const resources = this.#resourcesOf(shard);
    for (const resource of resources) this.#agenda.adopt(resource, this.#checkpointer?.recall(resource));
    const due = resources.filter(({ key }) => this.#queue.has(key)).length;
    this.#log.info("Watching", { startup: this.watch.startup, resources: resources.length, due });
    if (this.watch.startup !== "ignore") return;
    this.#log.warn('With "startup: ignore", changes made while the operator was down are not reconciled');
  }

  /** Resolves when the shard's runs have ended. With a `cancellation`, which says why, it aborts them first. */
  async end(shard: number, cancellation?: string): Promise<void> {
    const turn = this.#nextTurn(shard);
    this.#agenda.shards.delete(shard);
    for (const resource of this.#resourcesOf(shard)) this.#agenda.withdraw(resource);
    const runs = this.#runsOf(shard);
    if (cancellation) for (const run of runs) run.cancel(cancellation);
    await Promise.all(runs.map(({ ended }) => ended));
    if (!this.#checkpointer) return;
    await pause(Math.max(0, this.#sources.writes.lastWriteAt + ECHO_TIME - performance.now()));
    if (this.#turns.get(shard) === turn) await this.#checkpointer.close(shard);
  }

  problems(): string[] {
    return this.#sources.problems();
  }

  explain(name: string, namespace: string | undefined): Explanation[] {
    const matches = this.#sources.resources.all().filter(({ object: { metadata } }) => {
      return metadata.name === name && (!namespace || !metadata.namespace || metadata.namespace === namespace);
    });
    return matches.map(({ key, uid, shard, object }) => {
      const { leadership, history } = this.services;
      const next = this.#queue.next(key);
      return {
        resource: refOf(object),
        paused: isPaused(object),
        elsewhere: leadership.holds(shard) ? undefined : { shard, holder: leadership.holderOf(shard) },
        ...history.of(uid),
        next: next && { dueAt: new Date(Math.min(next.dueAt, LAST_DATE)).toISOString(), reasons: next.reasons },
      };
    });
  }

  stop(): void {
    this.#sources.stop();
  }

  #removed(resource: Resource): void {
    this.#queue.remove(resource.key);
    this.services.history.forget(resource.uid);
    this.#checkpointer?.touch(resource);
    // A namesake is added in the same turn, if there is one.
    queueMicrotask(() => this.#worker.forget(resource));
  }

  #isSettled({ key, gone, succeeded, held }: Resource): boolean {
    return !gone && succeeded && held.length === 0 && !this.#queue.has(key) && !this.#worker.active.has(key);
  }

  *#states(): Generator<{ name: string; namespace?: string; state: ResourceState }> {
    for (const { key, shard, object, failures } of this.#sources.resources.all()) {
      if (!this.#agenda.shards.has(shard)) continue;
      const resting = isPaused(object) ? "paused" : failures > 0 ? "failed" : "ready";
      yield {
        ...refOf(object),
        state: this.#worker.active.has(key) ? "running" : this.#queue.has(key) ? "queued" : resting,
      };
    }
  }

  #resourcesOf(shard: number): Resource[] {
    return this.#sources.resources.all().filter((resource) => resource.shard === shard);
  }

  #runsOf(shard: number) {
    return [...this.#worker.active.values()].filter(({ resource }) => resource.shard === shard);
  }

  #nextTurn(shard: number): number {
    const turn = (this.#turns.get(shard) ?? 0) + 1;
    this.#turns.set(shard, turn);
    return turn;
  }
}

const LAST_DATE = 8.64e15;
