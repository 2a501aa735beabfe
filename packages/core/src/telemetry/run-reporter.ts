import { labelOf } from "../kube/objects.ts";
import { conditionOf, LONGEST_MESSAGE } from "../model/conditions.ts";
import type { Outcome, RunEvent, Step } from "../model/contract.ts";
import type { RunRecord } from "../model/explanation.ts";
import { describeReason } from "../model/reasons.ts";
import type { Work } from "../queue/work-queue.ts";
import type { Resource } from "../reconcile/resources.ts";
import type { Logger } from "../support/logger.ts";
import { truncate } from "../support/text.ts";
import type { IgnoredEvent } from "../triggers/listener.ts";
import type { EventRecorder } from "./events.ts";
import { addStep, type History } from "./history.ts";
import type { ControllerMetrics } from "./metrics.ts";

const LONGEST_REMEMBERED_MESSAGE = 500;

/** Tells the log, the metrics, the history and Kubernetes Events about the runs of one watch. */
export class RunReporter {
  constructor(
    private readonly log: Logger,
    private readonly metrics: ControllerMetrics,
    private readonly history: History,
    private readonly events: EventRecorder,
    /** Runs that take milliseconds get one line, at their end. */
    private readonly announcesStarts: boolean,
  ) {}

  ignored({ uid }: Resource, event: IgnoredEvent): void {
    this.metrics.ignored(event.cause);
    this.history.addIgnored(uid, event);
  }

  started({ uid, object, failures }: Resource, id: string, { reasons, dueAt }: Work) {
    const began = performance.now();
    const log = this.log.child({ resource: labelOf(object), run: id });
    const wait = Math.max(0, Date.now() - dueAt);
    const startedAt = new Date().toISOString();
    const record: RunRecord = { id, reasons, startedAt, wait, result: "running", slowestSteps: [], changedSteps: [] };
    const wasFailing = failures > 0 || conditionOf(object, "Failure")?.status === "True";
    const event = (runEvent: RunEvent) => this.events.record(object, runEvent);
    this.history.addRun(uid, record);
    this.metrics.started(reasons, wait);
    const why = { reasons: reasons.map(describeReason), wait };
    log[this.announcesStarts ? "info" : "debug"]("Run started", why);
    const untold = this.announcesStarts ? undefined : why;

    return {
      log,
      event,
      step: (step: Step) => {
        addStep(record, step);
        this.metrics.step(step);
      },
      ended: (outcome: Outcome, cancelled: boolean) => {
        const duration = Math.round(performance.now() - began);
        record.duration = duration;
        record.result = outcome.ok ? "succeeded" : cancelled ? "cancelled" : "failed";
        if (outcome.ok) {
          this.metrics.ended(outcome.requeueAfter === undefined ? "success" : "requeue_after", duration);
          log.info("Run succeeded", { ...untold, duration, requeueAfter: outcome.requeueAfter });
          if (wasFailing) event({ type: "Normal", reason: "Recovered", message: "The run succeeded after failures" });
          return;
        }
        record.message = truncate(outcome.message, LONGEST_REMEMBERED_MESSAGE);
        this.metrics.ended("error", duration);
        log.error("Run failed", { ...untold, duration, error: truncate(outcome.message, LONGEST_MESSAGE) });
        event({ type: "Warning", reason: "RunFailed", message: outcome.message });
      },
    };
  }
}
