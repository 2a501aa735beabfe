import { randomUUID } from "node:crypto";
import type { Watch } from "@coxswain/watches";
import type { Checkpointer } from "../checkpoint/checkpointer.ts";
import { messageOf } from "../kube/api-error.ts";
import { refOf } from "../kube/objects.ts";
import type { Runner } from "../model/contract.ts";
import type { Work } from "../queue/work-queue.ts";
import type { Logger } from "../support/logger.ts";
import { LONGEST_TIMER } from "../support/time.ts";
import type { RunReporter } from "../telemetry/run-reporter.ts";
import { LoopGuard } from "../triggers/loop-guard.ts";
import type { Agenda } from "./agenda.ts";
import type { Reconciler } from "./reconciler.ts";
import type { Resource, Resources } from "./resources.ts";

export interface WorkerOptions {
  watch: Watch;
  runner: Runner;
  log: Logger;
  resources: Resources;
  agenda: Agenda;
  reconciler: Reconciler;
  reporter: RunReporter;
  checkpointer: Checkpointer | undefined;
  mayWrite(resource: Resource): boolean;
}

export interface ActiveRun {
  resource: Resource;
  startedAt: number;
  cancel(why: string): void;
  ended: Promise<void>;
}

/** Does the work that the scheduler hands out for one watch, and knows which runs are under way. */
export class Worker {
  readonly active = new Map<string, ActiveRun>();

  constructor(private readonly options: WorkerOptions) {}

  async process(work: Work): Promise<void> {
    const { resources, agenda, reconciler, checkpointer, mayWrite, watch } = this.options;
    const resource = resources.get(work.key);
    if (!resource || !reconciler.isWanted(resource) || agenda.hold(resource, work.reasons)) return;
    if (!mayWrite(resource)) {
      // The Lease is in doubt: it is renewed or given up in a moment.
      agenda.postpone(resource, work.reasons);
      return;
    }
    const cancellation = new AbortController();
    const cancel = (why: string) => cancellation.abort(new Error(why));
    const { timeout } = watch;
    const limit =
      timeout && setTimeout(cancel, Math.min(timeout, LONGEST_TIMER), `it timed out after ${timeout / 1000} s`);
    const ended = this.#run(resource, work, cancellation.signal).finally(() => {
      clearTimeout(limit);
      this.active.delete(work.key);
      checkpointer?.touch(resource);
      if (resource.gone) this.forget(resource);
    });
    this.active.set(work.key, { resource, startedAt: Date.now(), cancel, ended });
    await ended;
  }

  /** The run of a deleted resource may end in peace, unless its writes could now hit those of a namesake. */
  cancelPredecessorOf(resource: Resource): void {
    const run = this.active.get(resource.key);
    if (run && run.resource !== resource) run.cancel("its resource was deleted and made again");
  }

  /** Lets the runner clean up after a resource, unless a run or a namesake still needs what it has. */
  forget({ key, object }: Resource): void {
    const { runner, resources, log } = this.options;
    if (this.active.has(key) || resources.get(key)) return;
    Promise.resolve()
      .then(() => runner.forget?.(refOf(object)))
      .catch((error) => log.warn(`Cannot clean up after ${key}: ${messageOf(error)}`));
  }

  async #run(resource: Resource, work: Work, signal: AbortSignal): Promise<void> {
    const { agenda, reconciler, reporter, checkpointer, mayWrite } = this.options;
    const { reasons } = work;
    const id = randomUUID().slice(0, 8);
    const { ended, ...reporting } = reporter.started(resource, id, work);
    if (checkpointer) await checkpointer.beforeRun(resource);
    const pass = { ...reporting, id, reasons, signal, mayWrite: () => mayWrite(resource) };
    const { outcome, changed } = await reconciler.reconcile(resource, pass);
    ended(outcome, signal.aborted);
    if (resource.gone) return;
    if (changed.size > 0) resource.loop ??= new LoopGuard(refOf(resource.object));
    resource.loop?.ran(reasons, changed, work.causedAt);
    agenda.afterRun(resource, outcome);
  }
}
