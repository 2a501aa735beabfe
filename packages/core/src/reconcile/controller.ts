import { pause } from "../support/time.ts";
import type { Parts } from "./parts.ts";
import type { Resource } from "./resources.ts";
import type { ActiveRun } from "./worker.ts";

/** The checkpoint waits this long for the echoes of the last writes; one that it lacks costs a run at the next start. */
const ECHO_TIME = 300;

/** Takes the shards of one watch on and off. */
export class Controller {
  /** Counts each `begin` and `end` of a shard, so that a slow one sees when it has been overtaken. */
  readonly #turns = new Map<number, number>();

  constructor(readonly parts: Parts) {}

  async begin(shard: number): Promise<void> {
    const { sources, agenda, queue, checkpointer, log, bound } = this.parts;
    const isCurrent = this.#takeTurn(shard);
    await sources.ready;
    await Promise.all(this.#runsOf(shard).map(({ ended }) => ended));
    if (isCurrent()) await checkpointer?.open(shard, () => this.#resourcesOf(shard));
    if (!isCurrent()) return;
    agenda.shards.add(shard);
    const resources = this.#resourcesOf(shard);
    for (const resource of resources) agenda.adopt(resource, checkpointer?.recall(resource));
    const { startup } = bound.watch;
    log.info("Watching", {
      startup,
      resources: resources.length,
      due: resources.filter(({ key }) => queue.has(key)).length,
    });
    if (startup === "ignore") {
      log.warn('With "startup: ignore", changes made while the operator was down are not reconciled');
    }
  }

  /** Resolves when the shard's runs have ended. With a `cancellation`, which says why, it aborts them first. */
  async end(shard: number, cancellation?: string): Promise<void> {
    const { sources, agenda, checkpointer } = this.parts;
    const isCurrent = this.#takeTurn(shard);
    agenda.shards.delete(shard);
    for (const resource of this.#resourcesOf(shard)) agenda.withdraw(resource);
    const runs = this.#runsOf(shard);
    if (cancellation) for (const run of runs) run.cancel(cancellation);
    await Promise.all(runs.map(({ ended }) => ended));
    if (!checkpointer) return;
    await pause(Math.max(0, sources.writes.lastWriteAt + ECHO_TIME - performance.now()));
    if (isCurrent()) await checkpointer.close(shard);
  }

  #resourcesOf(shard: number): Resource[] {
    return this.parts.sources.resources.all().filter((resource) => resource.shard === shard);
  }

  #runsOf(shard: number): ActiveRun[] {
    return [...this.parts.worker.active.values()].filter(({ resource }) => resource.shard === shard);
  }

  #takeTurn(shard: number): () => boolean {
    const turn = (this.#turns.get(shard) ?? 0) + 1;
    this.#turns.set(shard, turn);
    return () => this.#turns.get(shard) === turn;
  }
}
