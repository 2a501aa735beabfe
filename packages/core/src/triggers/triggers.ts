import type { Watch } from "@coxswain/watches";
import type { InformerHost, Sink } from "../kube/informer.ts";
import { InformerSet } from "../kube/informer-set.ts";
import { type KubeObject, typeOf } from "../kube/objects.ts";
import { within } from "../support/time.ts";
import type { Tracked } from "./tracker.ts";
import { TriggerIndex, type TriggerIndexOptions } from "./trigger-index.ts";

const LONGEST_WAIT_FOR_LISTS = 30_000;

/** The informers behind the `triggers` of one watch. */
export class Triggers {
  /** Runs start after this, so that the first lists are a baseline and add none. */
  readonly ready: Promise<void>;
  readonly #indexes: TriggerIndex[];
  readonly #informers: InformerSet<Tracked>[];
  #runsHaveBegun = false;

  constructor(watch: Watch, host: InformerHost, namespaces: readonly string[], options: TriggerIndexOptions) {
    this.#indexes = watch.triggers.map((trigger) => new TriggerIndex(trigger, options));
    this.#informers = this.#indexes.map((index) => {
      const { events, selector: labelSelector } = index.trigger;
      const bodies = events.includes("update") ? "always" : "never";
      const query = { ...typeOf(index.trigger), labelSelector, bodies, pageSize: 100 } as const;
      return new InformerSet(host, query, namespaces, this.#sinkFor(index));
    });
    this.ready = within(LONGEST_WAIT_FOR_LISTS, Promise.all(this.#informers.map(({ settled }) => settled))).then(() => {
      this.#runsHaveBegun = true;
    });
  }

  setResource(key: string, resource: KubeObject | undefined): void {
    for (const index of this.#indexes) index.setResource(key, resource);
  }

  stateOf(key: string): string {
    return this.#indexes.map((index) => index.stateOf(key)).join();
  }

  problems(): string[] {
    return this.#informers.flatMap((informers) => informers.problems());
  }

  stop(): void {
    for (const informers of this.#informers) informers.stop();
  }

  #sinkFor(index: TriggerIndex): Sink<Tracked> {
    const { tracker } = index;
    return {
      summarize: (object, hasBody) => tracker.summarize(object, hasBody),
      update: (object, hasBody) => tracker.update(object, hasBody),
      remove: (object) => tracker.remove(object),
      replace: async (items, list) => {
        await tracker.replace(items, list);
        if (list.first && this.#runsHaveBegun) index.runConcerned();
      },
    };
  }
}
