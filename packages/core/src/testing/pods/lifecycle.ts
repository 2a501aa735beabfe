import type { Client } from "../../kube/client.ts";
import { labelOf, refOf } from "../../kube/objects.ts";
import { findMissing } from "./missing.ts";
import { bindPod, NODE } from "./node.ts";
import type { Pod, PodOptions } from "./options.ts";
import { type Stage, statusOf } from "./pod-status.ts";

/** What a test or an annotation can ask of a pod. */
export const ORDERS = ["hold", "fail", "complete"] as const;
export type Order = (typeof ORDERS)[number];

const ANNOTATION = "coxswain/simulate";
const LOOK_AGAIN_AFTER = 250;
// The Job controller waits up to this long to replace a failed pod, counted from the time that the pod gives as its end.
const LONGEST_JOB_BACKOFF = 10 * 60_000;
const KILLED = 137;

/** The stage that a pod should be in, and when that may change by itself. */
interface Plan {
  stage?: Stage;
  revisitAfter?: number;
}

/** Does for pods what the scheduler and a kubelet do, short of running anything. */
export class Lifecycle {
  /** When each pod started to run, which its status tells only to the second. */
  readonly #startedAt = new Map<string, number>();
  #addresses = 0;

  constructor(
    private readonly client: Client,
    private readonly options: PodOptions,
    private readonly orderFor: (pod: Pod) => Order | undefined,
  ) {}

  /** Takes one step. Its write comes back as an event, which brings the next. */
  async advance(pod: Pod, firstSeen: number): Promise<number | undefined> {
    const { metadata, spec, status } = pod;
    if (status.phase === "Succeeded" || status.phase === "Failed") {
      this.#startedAt.delete(metadata.uid);
      if (metadata.deletionGracePeriodSeconds) await this.#remove(pod);
      return undefined;
    }
    if (!spec.nodeName) {
      if (!spec.schedulingGates?.length && !metadata.deletionTimestamp) await bindPod(this.client, pod);
      return undefined;
    }
    const { stage, revisitAfter } = await this.#plan(pod, firstSeen);
    if (stage) await this.#report(pod, stage);
    return revisitAfter;
  }

  async #plan(pod: Pod, firstSeen: number): Promise<Plan> {
    const { metadata, spec, status } = pod;
    const now = Date.now();
    const isPending = status.phase === "Pending";
    const belongsToJob = metadata.ownerReferences?.some(({ kind, controller }) => controller && kind === "Job");
    // A Job must not count a pod that was cut short as a success.
    if (metadata.deletionTimestamp) {
      return { stage: { name: "ended", exitCode: belongsToJob || isPending ? KILLED : 0, at: now } };
    }

    const order = metadata.annotations?.[ANNOTATION] || this.orderFor(pod);
    if (order && order !== "fail" && order !== "complete") {
      const typo = `${ANNOTATION} is ${JSON.stringify(order)}, and must be one of ${ORDERS.join(", ")}`;
      return isPending ? this.#wait(pod, order === "hold" ? "it is held back" : typo) : {};
    }

    if (isPending) {
      const missing = order === "fail" || this.options.ignoreMissing ? undefined : await findMissing(this.client, pod);
      if (missing) return { ...this.#wait(pod, missing), revisitAfter: LOOK_AGAIN_AFTER };
      const remaining = firstSeen + (this.options.readyAfter ?? 0) - now;
      if (remaining > 0) return { stage: { name: "waiting" }, revisitAfter: remaining };
    }

    if (order === "fail" && spec.restartPolicy === "Never") {
      return { stage: { name: "ended", exitCode: 1, at: belongsToJob ? now - LONGEST_JOB_BACKOFF : now } };
    }
    const { restartCount = 0, state } = status.containerStatuses?.[0] ?? {};
    if (order === "fail") {
      // A Job counts restarts against its backoffLimit, and then deletes the pod. Others crash once, and fall quiet.
      const crashedAt = Date.parse(status.containerStatuses?.[0]?.lastState?.terminated?.finishedAt ?? "");
      const crashesNow = state?.waiting?.reason !== "CrashLoopBackOff" || (belongsToJob && now - crashedAt >= 1000);
      const stage: Stage = { name: "crashing", restarts: restartCount + (crashesNow ? 1 : 0) };
      return { stage, revisitAfter: belongsToJob ? LOOK_AGAIN_AFTER : undefined };
    }

    const completes = belongsToJob || (order === "complete" && spec.restartPolicy !== "Always");
    if (!completes) return { stage: { name: "running" } };
    if (!state?.running) this.#startedAt.set(metadata.uid, now);
    const remaining = (this.#startedAt.get(metadata.uid) ?? 0) + (this.options.completeAfter ?? 0) - now;
    if (!state?.running || remaining > 0) return { stage: { name: "running" }, revisitAfter: remaining || undefined };
    return { stage: { name: "ended", exitCode: 0, at: now } };
  }

  #wait(pod: Pod, message: string): Plan {
    if (pod.status.containerStatuses?.[0]?.state?.waiting?.message === message) return {};
    this.options.log?.info(`${labelOf(pod)} waits: ${message}`);
    return { stage: { name: "waiting", message } };
  }

  async #report(pod: Pod, stage: Stage): Promise<void> {
    const podIP = pod.status.podIP ?? (stage.name === "waiting" ? undefined : this.#takeAddress(pod));
    const status = statusOf(pod, stage, podIP, Date.now());
    // Unlike a merge patch, this drops what the old state held. A write that changes nothing makes no event.
    const patch = [
      { op: "replace", path: "/metadata/resourceVersion", value: pod.metadata.resourceVersion },
      { op: "replace", path: "/status", value: status },
    ];
    await this.client.patch(refOf(pod), patch, { type: "json", subresource: "status" });
  }

  /** From a range that is reserved for tests of networks, so that a role which calls a pod reaches no real host. */
  #takeAddress({ spec }: Pod): string {
    if (spec.hostNetwork) return NODE.address;
    const index = this.#addresses++;
    return `198.18.${Math.floor(index / 254) % 256}.${(index % 254) + 1}`;
  }

  async #remove(pod: Pod): Promise<void> {
    await this.client.delete(refOf(pod), { gracePeriodSeconds: 0, preconditions: { uid: pod.metadata.uid } });
  }
}
