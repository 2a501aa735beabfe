import { type Client, type Explanation, type KubeObject, refOf } from "@coxswain/core";
import { until } from "@coxswain/core/testing";
import { seenRequests } from "../../project/seen-requests.ts";
import { askOperators, explain } from "../why/client.ts";
import type { OperatorProcess } from "./operator-process.ts";

/** Waits until the resource's first run has ended. */
export function firstRun(resource: KubeObject, { whyPort, ended }: OperatorProcess): Promise<Explanation> {
  const hasRun = async () => {
    const explanations = await explain(refOf(resource), { whyPort });
    return explanations?.find(({ runs, paused }) => paused || runs.some(({ result }) => result !== "running"));
  };
  return until(`a run of ${resource.metadata.name}`, hasRun, { timeout: Number.POSITIVE_INFINITY, signal: ended });
}

/** The objects that a resource owns, among the kinds that runs have written. */
export async function madeFor(owner: KubeObject, client: Client, { whyPort }: OperatorProcess): Promise<KubeObject[]> {
  const writes = (await askOperators("/metrics", { whyPort }))
    .flatMap(seenRequests)
    .filter(
      ({ source, verb, resource }) => source === "run" && /create|update|patch/.test(verb) && !resource.includes("/"),
    );
  const kinds = new Map(writes.map((write) => [`${write.resource}.${write.group}`, write]));
  const lists = [...kinds.values()].map(async ({ group, resource }) => {
    const type = await client.discovery.byPlural(await preferredVersion(group, client), resource);
    return type?.watchable ? client.list({ ...type, namespace: owner.metadata.namespace }) : [];
  });
  return (await Promise.all(lists))
    .flat()
    .filter(({ metadata }) => metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid));
}

async function preferredVersion(group: string, client: Client): Promise<string> {
  if (!group) return "v1";
  const answer = await client.request<{ preferredVersion: { groupVersion: string } }>({
    method: "GET",
    path: `/apis/${group}`,
  });
  return answer.preferredVersion.groupVersion;
}
