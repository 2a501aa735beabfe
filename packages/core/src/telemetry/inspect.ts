import type { Gvk } from "@coxswain/watches";
import { type ObjectRef, refOf } from "../kube/objects.ts";
import { isPaused } from "../model/annotations.ts";
import type { Explanation } from "../model/explanation.ts";
import type { Parts } from "../reconcile/parts.ts";
import type { ResourceState } from "./metrics.ts";

/** A run may ask to be requeued later than a Date can say. */
const LAST_DATE = 8.64e15;

/** Explains the resources of one watch that the query names. */
export function explain(parts: Parts, query: Omit<ObjectRef, "apiVersion">): Explanation[] {
  const { sources, queue, services, bound } = parts;
  const { leadership, history } = services;
  if (!isNamed(bound.watch, query.kind)) return [];
  const matches = sources.resources.all().filter(
    ({
      object: {
        metadata: { name, namespace },
      },
    }) => {
      return name === query.name && (!query.namespace || !namespace || namespace === query.namespace);
    },
  );
  return matches.map(({ key, uid, shard, object }) => {
    const next = queue.next(key);
    return {
      resource: refOf(object),
      paused: isPaused(object),
      elsewhere: leadership.holds(shard) ? undefined : { shard, holder: leadership.holderOf(shard) },
      ...history.of(uid),
      next: next && { dueAt: new Date(Math.min(next.dueAt, LAST_DATE)).toISOString(), reasons: next.reasons },
    };
  });
}

/** The state of each resource of one watch that this replica runs. */
export function* statesOf({ sources, agenda, queue, worker }: Parts): Generator<ObjectRef & { state: ResourceState }> {
  for (const { key, shard, object, failures } of sources.resources.all()) {
    if (!agenda.shards.has(shard)) continue;
    const resting = isPaused(object) ? "paused" : failures > 0 ? "failed" : "ready";
    yield { ...refOf(object), state: worker.active.has(key) ? "running" : queue.has(key) ? "queued" : resting };
  }
}

function isNamed({ kind, group }: Gvk, query: string): boolean {
  const [name = "", ...rest] = query.toLowerCase().split(".");
  const singular = kind.toLowerCase();
  const names = [singular, `${singular}s`, `${singular}es`, singular.replace(/y$/, "ies")];
  return names.includes(name) && `${group}.`.startsWith(rest.map((part) => `${part}.`).join(""));
}
