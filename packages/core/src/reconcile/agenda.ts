import type { Watch } from "@coxswain/watches";
import { labelOf, refOf } from "../kube/objects.ts";
import { isPaused, periodOf } from "../model/annotations.ts";
import type { Outcome, Reason } from "../model/contract.ts";
import { mergeReasons } from "../model/reasons.ts";
import type { WorkQueue } from "../queue/work-queue.ts";
import type { Logger } from "../support/logger.ts";
import { backoff, jittered } from "../support/time.ts";
import type { EventRecorder } from "../telemetry/events.ts";
import type { ControllerMetrics } from "../telemetry/metrics.ts";
import type { RunReporter } from "../telemetry/run-reporter.ts";
import { describeLoop } from "../triggers/loop-guard.ts";
import type { Resource } from "./resources.ts";
import { startupReason } from "./startup.ts";

export interface AgendaOptions {
  watch: Watch;
  /** The time between resyncs of a resource without an annotation for it. */
  period: number;
  queue: WorkQueue;
  log: Logger;
  events: EventRecorder;
  metrics: ControllerMetrics;
  reporter: RunReporter;
}

/** A stream of events delays a run by no more than this many times its debounce. */
const DEBOUNCE_BOUND = 5;
const POSTPONEMENT = 500;

/** Decides when each resource of one watch runs next: now, after a delay, or once it is unpaused or led from here. */
export class Agenda {
  /** The shards whose resources this replica runs. */
  readonly shards = new Set<number>();

  constructor(private readonly options: AgendaOptions) {}

  add(resource: Resource, reason: Reason, debounce = 0): void {
    const { queue, log, events, metrics } = this.options;
    const { key, object } = resource;
    if (this.hold(resource, [reason])) return;
    const slowdown = resource.loop?.delayFor(reason) ?? 0;
    if (slowdown > 0) {
      const message = describeLoop(refOf(object), reason);
      log.warn(message, { resource: labelOf(object) });
      events.record(object, { type: "Warning", reason: "ReconcileLoop", message });
      metrics.slowed();
      queue.defer(key, reason, Math.max(slowdown, debounce));
    } else if (debounce > 0) queue.defer(key, reason, debounce, debounce * DEBOUNCE_BOUND);
    else queue.add(key, [reason]);
  }

  /** Keeps the reasons for later if the resource cannot run now, and says whether it did. */
  hold(resource: Resource, reasons: readonly Reason[]): boolean {
    const leads = this.shards.has(resource.shard);
    if (leads && !isPaused(resource.object)) return false;
    resource.held = mergeReasons(resource.held, reasons);
    if (leads)
      for (const { object, paths } of reasons)
        this.options.reporter.ignored(resource, { cause: "paused", object, paths });
    return true;
  }

  postpone({ key }: Resource, reasons: readonly Reason[]): void {
    for (const reason of reasons) this.options.queue.defer(key, reason, POSTPONEMENT);
  }

  /** Queues the held reasons, if the resource can run now. */
  resume(resource: Resource): void {
    if (resource.held.length === 0 || !this.shards.has(resource.shard) || isPaused(resource.object)) return;
    this.options.queue.add(resource.key, resource.held.splice(0));
  }

  /** Decides for a resource that was there before this replica took on its shard. */
  adopt(resource: Resource, checkpoint?: { current: boolean; next?: Resource["next"] }): void {
    const { watch, reporter } = this.options;
    // The other modes find out for themselves what the former leader left undone.
    if (watch.startup !== "ignore") resource.held = [];
    const reason = startupReason(watch, resource.object, checkpoint);
    resource.succeeded = !reason;
    if (reason) this.add(resource, reason);
    else {
      this.#plan(resource, checkpoint ? checkpoint.next : this.#resyncOf(resource));
      if (resource.held.length === 0) reporter.ignored(resource, { cause: "startup" });
    }
    this.resume(resource);
  }

  /** Takes the resource's work out of the queue, when its shard is given up. */
  withdraw(resource: Resource): void {
    resource.held = mergeReasons(resource.held, this.options.queue.remove(resource.key));
  }

  /** Plans what follows a run. */
  afterRun(resource: Resource, outcome: Outcome): void {
    const { watch, queue, metrics } = this.options;
    resource.succeeded = outcome.ok;
    resource.failures = outcome.ok ? 0 : resource.failures + 1;
    if (outcome.ok && outcome.requeueAfter !== undefined) {
      this.#plan(resource, { type: "requeue", dueAt: Date.now() + outcome.requeueAfter });
    } else if (outcome.ok || outcome.permanent) {
      this.#plan(resource, this.#resyncOf(resource));
    } else if (!this.shards.has(resource.shard)) {
      this.hold(resource, [{ type: "retry" }]);
    } else {
      metrics.retried();
      queue.plan(resource.key, {
        reasons: [{ type: "retry" }],
        dueAt: Date.now() + backoff(resource.failures, watch.retry),
      });
    }
  }

  #resyncOf({ object }: Resource): Resource["next"] {
    const period = periodOf(object, this.options.period) ?? 0;
    return period > 0 ? { type: "resync", dueAt: Date.now() + jittered(period) } : undefined;
  }

  #plan(resource: Resource, next: Resource["next"]): void {
    resource.next = next;
    if (!next || !this.shards.has(resource.shard)) return;
    this.options.queue.plan(resource.key, { reasons: [{ type: next.type }], dueAt: next.dueAt });
  }
}
