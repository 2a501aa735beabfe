import { isApiError } from "../kube/api-error.ts";
import type { KubeObject } from "../kube/objects.ts";
import { afterRun, reported, type StatusStyle, whileRunning, withConditionTimes } from "../model/conditions.ts";
import type { Outcome } from "../model/contract.ts";
import type { ResourceWriter, WriteResult, WriteTarget } from "./resource-writer.ts";
import type { BoundRunner } from "./runners.ts";

/** Kubernetes' own kinds, whose `observedGeneration` is their controller's word to everybody else. */
const BUILT_IN_GROUP = /^[^.]*$|\.k8s\.io$/;
const REFUSED_GENERATION = /\bstatus\.observedGeneration\b/;
const REFUSED_REASON = /\bstatus\.conditions\[\d+\]\.reason: (Invalid value: ""|Unsupported value: ""|Required value)/;

/** Writes the conditions of one watch's resources, in the style that their schema takes. A refusal tells which. */
export class StatusWriter {
  readonly #isManaged: boolean;
  readonly #prepare: (stored: KubeObject) => KubeObject;
  #style: StatusStyle;

  constructor(
    { watch, runner }: BoundRunner,
    private readonly writer: ResourceWriter,
  ) {
    this.#isManaged = watch.manageStatus;
    this.#prepare = runner.needsConditionTimes ? withConditionTimes : (stored) => stored;
    const writesGeneration = !runner.usesObservedGeneration && !BUILT_IN_GROUP.test(watch.group);
    this.#style = { writesGeneration, givesReasons: false };
  }

  /** Says that a run of `object` is under way. */
  announce(target: WriteTarget, { metadata }: KubeObject, sawChange: boolean): Promise<WriteResult> {
    return this.#write(target, (stored, style) => whileRunning(stored, metadata.generation, sawChange, style));
  }

  /** Says how the run of `object` ended. */
  conclude(target: WriteTarget, { metadata: { generation } }: KubeObject, outcome: Outcome): Promise<WriteResult> {
    // A runner that has reported the field once keeps it, also through a failure in which it reports nothing.
    if (outcome.status?.observedGeneration !== undefined) this.#style = { ...this.#style, writesGeneration: false };
    return this.#write(target, (stored, style) =>
      this.#isManaged ? afterRun(stored, generation, outcome, style) : reported(stored, generation, outcome),
    );
  }

  async #write(
    target: WriteTarget,
    statusFor: (stored: KubeObject, style: StatusStyle) => Record<string, unknown>,
  ): Promise<WriteResult> {
    const tried = this.#style;
    try {
      return await this.writer.writeStatus(target, (stored) => statusFor(this.#prepare(stored), tried));
    } catch (error) {
      if (!isApiError(error, 422)) throw error;
      const writesGeneration = this.#style.writesGeneration && !REFUSED_GENERATION.test(error.message);
      const givesReasons = this.#style.givesReasons || REFUSED_REASON.test(error.message);
      if (writesGeneration === tried.writesGeneration && givesReasons === tried.givesReasons) throw error;
      this.#style = { writesGeneration, givesReasons };
      return this.#write(target, statusFor);
    }
  }
}
