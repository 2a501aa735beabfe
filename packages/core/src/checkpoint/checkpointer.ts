import { scryptSync } from "node:crypto";
import type { Watch } from "@coxswain/watches";
import type { Client } from "../kube/client.ts";
import { stringifyJson } from "../kube/json.ts";
import type { Leadership } from "../leadership/leadership.ts";
import type { Resource } from "../reconcile/resources.ts";
import type { Logger } from "../support/logger.ts";
import { digest } from "../support/text.ts";
import type { Dependents } from "../triggers/dependents.ts";
import { resourceState } from "../triggers/resource-change.ts";
import type { Triggers } from "../triggers/triggers.ts";
import { Checkpoint } from "./checkpoint.ts";
import type { Entry } from "./format.ts";

export interface CheckpointerOptions {
  watch: Watch;
  operatorName: string;
  namespaces: readonly string[];
  /** Stands for the runner's code and the operator's settings. */
  fingerprint: string;
  client: Client;
  log: Logger;
  leadership: Leadership;
  dependents: Dependents;
  triggers: Triggers;
  /** Whether the resource's last run succeeded and no reason has come since. */
  isSettled(resource: Resource): boolean;
}

const SAVE_DELAY = 1000;
// Pages are written whole, so this bounds what etcd takes to 160 kB a second, however many resources there are.
const SAVE_DELAY_PER_ENTRY = 0.5;
const RETRY_DELAY = 30_000;

/** Keeps the checkpoints of a watch with `startup: changed` in step with its resources. */
export class Checkpointer {
  readonly #shards = new Map<number, Checkpoint>();
  readonly #touched = new Set<Resource>();
  readonly #code: string;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly options: CheckpointerOptions) {
    const { maxConcurrentReconciles: _, ...watch } = options.watch;
    // Variables may hold passwords from the environment, so this hash is slow on purpose.
    this.#code = scryptSync(stringifyJson([watch, options.fingerprint]), options.operatorName, 16).toString("hex");
  }

  /** Loads a shard's checkpoint, and starts the dependent watches that its entries rest on. */
  async open(shard: number, resources: () => Resource[]): Promise<void> {
    const { client, log, leadership, dependents } = this.options;
    const checkpoint: Checkpoint = new Checkpoint({
      client,
      log,
      id: this.#idOf(shard),
      dependents: () => dependents.scopes(),
      mayWrite: () => leadership.holds(shard) && this.#shards.get(shard) === checkpoint,
    });
    const scopes = await checkpoint.load();
    if (!scopes && resources().length > 0) log.warn("There is no checkpoint yet, so every resource runs");
    await dependents.restore(scopes ?? []);
    checkpoint.keepOnly(new Set(resources().map(({ uid }) => uid)));
    this.#shards.set(shard, checkpoint);
  }

  /** The stored entry, and whether it describes the resource as it is now. */
  recall(resource: Resource): (Entry & { current: boolean }) | undefined {
    const checkpoint = this.#shards.get(resource.shard);
    const entry = checkpoint?.get(resource.uid);
    if (!entry) return undefined;
    const current = entry.state === this.#stateOf(resource);
    // Dropped now, all such entries leave the cluster in one write.
    if (!current) checkpoint?.set(resource.uid, undefined);
    return { ...entry, current };
  }

  async beforeRun({ shard, uid }: Resource): Promise<void> {
    const checkpoint = this.#shards.get(shard);
    // An entry that is overdue leads to a run anyway.
    if ((checkpoint?.get(uid)?.next?.dueAt ?? Number.POSITIVE_INFINITY) <= Date.now()) return;
    // Others that wait to run are withdrawn by the same write.
    this.#update();
    await checkpoint?.withdraw(uid);
  }

  /** Call when anything about the resource may have changed. */
  touch(resource: Resource): void {
    const checkpoint = this.#shards.get(resource.shard);
    if (!checkpoint) return;
    this.#touched.add(resource);
    this.#saveAfter(Math.max(SAVE_DELAY, checkpoint.size * SAVE_DELAY_PER_ENTRY));
  }

  async close(shard: number): Promise<void> {
    const checkpoint = this.#shards.get(shard);
    this.#update();
    await checkpoint?.save();
    if (this.#shards.get(shard) === checkpoint) this.#shards.delete(shard);
  }

  #saveAfter(delay: number): void {
    this.#timer ??= setTimeout(async () => {
      this.#timer = undefined;
      this.#update();
      const saved = await Promise.all(Array.from(this.#shards.values(), (checkpoint) => checkpoint.save()));
      if (saved.includes(false)) this.#saveAfter(RETRY_DELAY);
    }, delay).unref();
  }

  #update(): void {
    for (const resource of this.#touched) {
      const entry = this.options.isSettled(resource)
        ? { state: this.#stateOf(resource), next: resource.next }
        : undefined;
      this.#shards.get(resource.shard)?.set(resource.uid, entry);
    }
    this.#touched.clear();
  }

  #stateOf({ key, object }: Resource): string {
    const { watch, dependents, triggers } = this.options;
    return digest(
      [this.#code, resourceState(watch, object), dependents.index.stateOf(key), triggers.stateOf(key)].join("\n"),
    );
  }

  /** Operators that divide a kind among them, by selector or by namespace, must not share a checkpoint. */
  #idOf(shard: number): string {
    const { operatorName, watch, namespaces, leadership } = this.options;
    const { group, version, kind, selector } = watch;
    const scope = JSON.stringify([
      operatorName,
      group,
      version,
      kind,
      selector,
      [...namespaces].sort(),
      leadership.shards,
    ]);
    const suffix = Buffer.from(digest(scope), "base64url").toString("hex", 0, 5);
    return `coxswain-${kind.toLowerCase().slice(0, 30)}-${suffix}-${shard}`;
  }
}
