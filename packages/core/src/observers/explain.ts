import type { Gvk } from "@coxswain/watches";
import type { ControllerSnapshot } from "../controller/options.ts";
import { pluralOf } from "../kube/objects.ts";
import type { Leadership } from "../leadership/leadership.ts";
import type { Explanation, ResourceQuery } from "../model/explanation.ts";
import type { History } from "./history.ts";

/** Joins how the resources that match stand now with what has happened to them. */
export function explain(
  query: ResourceQuery,
  now: ControllerSnapshot,
  history: History,
  leadership: Leadership,
): Explanation[] {
  return now
    .resources(query.name)
    .filter(({ ref }) => !query.namespace || !ref.namespace || ref.namespace === query.namespace)
    .map(({ ref, shard, paused, next }) => ({
      resource: { apiVersion: ref.apiVersion, kind: ref.kind, name: ref.name, namespace: ref.namespace },
      paused,
      elsewhere: leadership.holds(shard) ? undefined : { shard, holder: leadership.holderOf(shard) },
      ...history.of(ref),
      next: next && { dueAt: new Date(next.dueAt).toISOString(), reasons: [...next.reasons] },
    }));
}

/** Whether a person may mean the kind by `query`, as with kubectl. */
export function isNamed({ kind, group }: Gvk, query: string): boolean {
  const [name = "", ...rest] = query.toLowerCase().split(".");
  const singular = kind.toLowerCase();
  // A CRD chooses its own plural, such as `proxys` or `heroes`.
  const names = [singular, pluralOf(kind), `${singular}s`, `${singular}es`];
  return names.includes(name) && `${group}.`.startsWith(rest.map((part) => `${part}.`).join(""));
}
