import type { Client } from "../../kube/client.ts";
import { matchesSelector } from "../../kube/selector.ts";
import { silentLogger } from "../../support/logger.ts";
import { Follower } from "./follower.ts";
import { type KeyPair, type Kubelet, startKubelet } from "./kubelet.ts";
import { Lifecycle, type Order } from "./lifecycle.ts";
import { assignAddress, type Service } from "./load-balancers.ts";
import { registerNode } from "./node.ts";
import type { Pod, PodOptions, PodSelector } from "./options.ts";
import { type Claim, provision, reclaim, type Volume } from "./volumes.ts";

/**
 * Steers the pods of a control plane that was started with `pods`. **Nothing runs in them**: no image is pulled and no
 * probe is made. They only report what a healthy node would. Left alone, a pod becomes ready, and a Job's pod succeeds.
 *
 * Each call holds for the pods that match, now or later, and without a selector for all. Of several calls that match
 * a pod the last counts, and the pod's annotation `coxswain/simulate` comes before them all.
 *
 * @example
 * ```ts
 * await using plane = await ControlPlane.start({ pods: { logs: () => "listening\n" } });
 * plane.pods.hold();
 * await plane.install("deploy");
 * plane.pods.release({ labels: { app: "database" } });
 * plane.pods.fail({ name: /^migrate-/ });
 * ```
 */
export interface SimulatedPods {
  /** Keeps pods where they are: a new one stays `Pending`, and a ready one stays ready. Deleted ones still go. */
  hold(selector?: PodSelector): void;
  /** Makes their containers exit with 1. A pod that never restarts has then `Failed`; others are in `CrashLoopBackOff`. */
  fail(selector?: PodSelector): void;
  /** Lets pods succeed that belong to no Job, and would run for ever. It cannot end one that always restarts. */
  complete(selector?: PodSelector): void;
  /** Takes back the calls above. A pod that has ended stays so. */
  release(selector?: PodSelector): void;
}

/** Stands in for the scheduler, a kubelet, a storage driver and a cloud's load balancers. */
export class Simulator implements SimulatedPods {
  #orders: { selector: PodSelector; order?: Order }[] = [];
  readonly #pods: Follower<Pod>;
  readonly #followers: Pick<Follower<Pod>, "start" | "stop">[];
  #kubelet?: Kubelet;

  constructor(
    private readonly client: Client,
    private readonly options: PodOptions,
  ) {
    const host = { client, log: options.log ?? silentLogger };
    const orderFor = (pod: Pod) => this.#orders.findLast(({ selector }) => isSelected(pod, selector))?.order;
    const lifecycle = new Lifecycle(client, options, orderFor);
    const volumes = new Follower<Volume>(host, "PersistentVolume", (volume) => reclaim(client, volume));
    this.#pods = new Follower<Pod>(host, "Pod", (pod, firstSeen) => lifecycle.advance(pod, firstSeen));
    this.#followers = [
      this.#pods,
      volumes,
      new Follower<Claim>(host, "PersistentVolumeClaim", (claim, firstSeen) =>
        provision(client, claim, volumes.objects, firstSeen),
      ),
      new Follower<Service>(host, "Service", (service) => assignAddress(client, service)),
    ];
  }

  async start(keyPair: KeyPair): Promise<void> {
    this.#kubelet = await startKubelet(this.client, keyPair, this.options);
    await registerNode(this.client, this.#kubelet.port);
    for (const follower of this.#followers) follower.start();
  }

  async stop(): Promise<void> {
    const kubelet = this.#kubelet;
    this.#kubelet = undefined;
    await Promise.all([kubelet?.close(), ...this.#followers.map((follower) => follower.stop())]);
  }

  hold(selector?: PodSelector): void {
    this.#order(selector, "hold");
  }

  fail(selector?: PodSelector): void {
    this.#order(selector, "fail");
  }

  complete(selector?: PodSelector): void {
    this.#order(selector, "complete");
  }

  release(selector?: PodSelector): void {
    this.#order(selector, undefined);
  }

  #order(selector: PodSelector | undefined, order: Order | undefined): void {
    if (selector === undefined) this.#orders = [];
    this.#orders.push({ selector: selector ?? {}, order });
    this.#pods.revisitAll();
  }
}

function isSelected(pod: Pod, selector: PodSelector): boolean {
  if (typeof selector === "function") return selector(pod);
  const { metadata } = pod;
  if (typeof selector === "string") return metadata.name === selector;
  const { name = metadata.name, namespace = metadata.namespace, labels } = selector;
  return (
    (typeof name === "string" ? metadata.name === name : metadata.name.search(name) >= 0) &&
    metadata.namespace === namespace &&
    matchesSelector({ matchLabels: labels }, metadata.labels)
  );
}
