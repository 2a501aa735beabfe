import { Checkpointer } from "../checkpoint/checkpointer.ts";
import { groupKindOf, typeOf } from "../kube/objects.ts";
import type { Slots } from "../queue/slots.ts";
import { WorkQueue } from "../queue/work-queue.ts";
import type { BoundRunner } from "../runners.ts";
import type { Services } from "../services.ts";
import type { Logger } from "../support/logger.ts";
import { statesOf } from "../telemetry/inspect.ts";
import { RunReporter } from "../telemetry/run-reporter.ts";
import { Agenda } from "./agenda.ts";
import { EventSources, type ResourceEvents } from "./event-sources.ts";
import { Reconciler } from "./reconciler.ts";
import { ResourceWriter } from "./resource-writer.ts";
import type { Resource } from "./resources.ts";
import { Worker } from "./worker.ts";

/** What serves one watch, in the order of the data: sources, agenda, queue, worker. */
export class Parts {
  readonly log: Logger;
  readonly sources: EventSources;
  readonly agenda: Agenda;
  readonly queue: WorkQueue;
  readonly worker: Worker;
  readonly checkpointer: Checkpointer | undefined;

  constructor(
    readonly services: Services,
    readonly bound: BoundRunner,
    { scheduler, limit }: Slots,
  ) {
    const { watch, runner } = bound;
    const { leadership, events, history } = services;
    const log = services.log.child({ kind: watch.kind });
    const metrics = services.metrics.forController(watch, {
      limit,
      depth: () => this.queue.depth,
      startTimes: () => Array.from(this.worker.active.values(), ({ startedAt }) => startedAt),
      resources: () => statesOf(this),
    });
    const reporter = new RunReporter(log, metrics, history, events, runner.startsProcesses ?? false);
    const period = watch.reconcilePeriod ?? services.reconcilePeriod;

    this.log = log;
    this.queue = new WorkQueue((isNew) => {
      if (isNew) metrics.queued();
      scheduler.wake();
    });
    this.agenda = new Agenda({ watch, period, queue: this.queue, log, events, metrics, reporter });
    this.sources = new EventSources(watch, { ...services, log, shards: leadership.shards }, this.#listener(reporter));
    this.checkpointer = watch.startup === "changed" ? this.#checkpointer(period) : undefined;
    this.worker = this.#worker(reporter);
    scheduler.add({ queue: this.queue, limit, process: (work) => this.worker.process(work) });
  }

  #listener(reporter: RunReporter): ResourceEvents {
    const { agenda, queue, services } = this;
    return {
      found: (resource) => agenda.shards.has(resource.shard) && agenda.adopt(resource),
      reason: (resource, reason, debounce) => {
        this.worker.cancelPredecessorOf(resource);
        agenda.add(resource, reason, debounce);
      },
      ignored: (resource, event) => agenda.shards.has(resource.shard) && reporter.ignored(resource, event),
      touched: (resource) => {
        agenda.resume(resource);
        this.checkpointer?.touch(resource);
      },
      removed: (resource) => {
        queue.remove(resource.key);
        services.history.forget(resource.uid);
        this.checkpointer?.touch(resource);
        // A namesake is added in the same turn, if there is one.
        queueMicrotask(() => this.worker.forget(resource));
      },
    };
  }

  #checkpointer(period: number): Checkpointer | undefined {
    const { services, log, queue } = this;
    const { watch, runner, pluginName } = this.bound;
    const { dependents, triggers } = this.sources;
    if (runner.fingerprint === undefined) {
      log.warn(`The runner ${pluginName} has no fingerprint, so "startup: changed" runs every resource`);
      return undefined;
    }
    const fingerprint = `${runner.fingerprint} ${period}`;
    const isSettled = ({ key, gone, succeeded, held }: Resource) =>
      !gone && succeeded && held.length === 0 && !queue.has(key) && !this.worker.active.has(key);
    return new Checkpointer({ ...services, watch, log, fingerprint, dependents, triggers, isSettled });
  }

  #worker(reporter: RunReporter): Worker {
    const { log, agenda, checkpointer } = this;
    const { client, closing, leadership, gateway, stage } = this.services;
    const { watch, runner, pluginName } = this.bound;
    const { resources, dependents, writes } = this.sources;
    const mayWrite = ({ shard }: Resource) => leadership.holds(shard);
    const watchedKinds = new Set([watch, ...watch.triggers].map((gvk) => groupKindOf(typeOf(gvk))));
    const scope = { ...gateway, writes, dependents, watchedKinds, wroteOwner: resources.refresh.bind(resources) };
    const writer = new ResourceWriter({ type: typeOf(watch), client, log, resources, mayWrite, closing });
    const reconciler = new Reconciler(watch, { ...stage, runner, pluginName, scope }, writer);
    return new Worker({ watch, runner, log, resources, agenda, reconciler, reporter, checkpointer, mayWrite });
  }
}
