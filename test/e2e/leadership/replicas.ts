import { client, until } from "../support/cluster.ts";

export const ELECT = ["--leader-elect", "--leader-election-id=test"];
export const HASTY = ["--leader-elect-lease-duration=4s", "--leader-elect-renew-deadline=3s"];
/** No test waits this long, so whatever moves was handed over and has not expired. */
export const PATIENT = ["--leader-elect-lease-duration=20m", "--leader-elect-renew-deadline=10m"];

export const leaseRef = (namespace: string, name = "test") => ({
  apiVersion: "coordination.k8s.io/v1",
  kind: "Lease",
  namespace,
  name,
});

export async function leaseOf(namespace: string) {
  return (await client.get(leaseRef(namespace)))?.spec as Record<string, unknown>;
}

type Scraped = { metrics(): Promise<string> };

/** How many Leases a replica says that it holds. */
export async function held(replica: Scraped): Promise<number> {
  return (await replica.metrics()).match(/^leader_election_master_status\{name="test.*"\} 1$/gm)?.length ?? 0;
}

/** Waits until the replicas hold these numbers of Leases, in any order. */
export function holding(replicas: Scraped[], counts: number[]) {
  return until(`replicas that hold ${counts} Leases`, async () => {
    return String((await Promise.all(replicas.map(held))).sort()) === String(counts.toSorted());
  });
}
