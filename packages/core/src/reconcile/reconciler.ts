import type { Watch } from "@coxswain/watches";
import { isApiError, messageOf } from "../kube/api-error.ts";
import type { KubeObject } from "../kube/objects.ts";
import { periodOf, RECONCILE_PERIOD } from "../model/annotations.ts";
import { afterRun, reported, whileRunning } from "../model/conditions.ts";
import type { Outcome } from "../model/contract.ts";
import { within } from "../support/time.ts";
import { type Execution, execute, type RunRequest, type Stage } from "./execute.ts";
import type { ResourceWriter } from "./resource-writer.ts";
import type { Resource } from "./resources.ts";

export type Pass = Omit<RunRequest, "object" | "finalizing">;

/** A run in process that ends sooner than this is not worth a write to say that it is running. */
const ANNOUNCE_AFTER = 250;
const NOTHING: ReadonlySet<string> = new Set();

/** Takes a resource through one run: finalizer, conditions, the runner, conditions, finalizer. */
export class Reconciler {
  constructor(
    private readonly watch: Watch,
    private readonly stage: Stage,
    private readonly writer: ResourceWriter,
  ) {}

  /** A resource that is being deleted needs a run only while it holds the watch's finalizer. */
  isWanted({ gone, object: { metadata } }: Resource): boolean {
    const { finalizer } = this.watch;
    return (
      !gone && (!metadata.deletionTimestamp || Boolean(finalizer && metadata.finalizers?.includes(finalizer.name)))
    );
  }

  /** Never rejects: a write that fails for good is a failed run. */
  async reconcile(resource: Resource, pass: Pass): Promise<Execution> {
    const { finalizer } = this.watch;
    let { object } = resource;
    let execution: Execution = { outcome: { ok: true }, changed: NOTHING };
    try {
      if (finalizer) await attempt("add the finalizer", this.writer.addFinalizer(resource, finalizer.name));
      if (this.stage.runner.startsProcesses) await this.#announce(resource, resource.object, pass);
      if (!this.isWanted(resource)) return execution;
      object = resource.object;
      execution = await this.#run(resource, object, pass);
      const { outcome } = execution;
      await attempt("write the status", this.#conclude(resource, object, outcome));
      if (finalizer && object.metadata.deletionTimestamp && outcome.ok && outcome.requeueAfter === undefined) {
        await attempt("remove the finalizer", this.writer.removeFinalizer(resource, finalizer.name));
      }
      return execution;
    } catch (error) {
      const earlier = execution.outcome.ok ? "" : `${execution.outcome.message}\n`;
      const outcome = { ok: false, message: earlier + messageOf(error) } as const;
      // The server may have refused only what the runner added, and then the failure can still be told.
      const wasRefused = error instanceof Error && isApiError(error.cause, 400, 403, 413, 422);
      if (wasRefused) await this.#conclude(resource, object, outcome).catch(() => {});
      return { ...execution, outcome };
    }
  }

  async #run(resource: Resource, object: KubeObject, pass: Pass): Promise<Execution> {
    const finalizing = object.metadata.deletionTimestamp !== undefined;
    if (!finalizing && periodOf(object, 0) === undefined) {
      const message = `The annotation ${RECONCILE_PERIOD} is not a duration such as 30s or 1h30m`;
      return { outcome: { ok: false, permanent: true, message }, changed: NOTHING };
    }
    const execution = execute(this.stage, { ...pass, object, finalizing });
    if (!this.stage.runner.startsProcesses && !(await within(ANNOUNCE_AFTER, execution))) {
      await this.#announce(resource, object, pass);
    }
    return execution;
  }

  /** The run goes on without this condition, since the write at its end tells more. */
  async #announce(resource: Resource, { metadata }: KubeObject, { log, reasons }: Pass): Promise<void> {
    if (!this.watch.manageStatus) return;
    const sawChange = reasons.some(({ type }) => type === "changed");
    await this.writer
      .status(resource, (latest) => whileRunning(latest, metadata.generation, sawChange))
      .catch((error) => log.debug(`Cannot set the condition Running: ${messageOf(error)}`));
  }

  #conclude(resource: Resource, { metadata }: KubeObject, outcome: Outcome): Promise<void> {
    const patchFor = this.watch.manageStatus ? afterRun : reported;
    return this.writer.status(resource, (latest) => patchFor(latest, metadata.generation, outcome));
  }
}

function attempt(what: string, write: Promise<void>): Promise<void> {
  return write.catch((cause) => {
    throw new Error(`Cannot ${what}: ${messageOf(cause)}`, { cause });
  });
}
