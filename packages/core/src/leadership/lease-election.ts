import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { Gauge } from "prom-client";
import { Election, type ElectionOptions } from "./election.ts";
import type { LeadershipFactory } from "./leadership.ts";

const MOST_SHARDS = 128;
const NAME = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
// Leaves room for a shard's suffix.
const LONGEST_NAME = 240;

/**
 * Leader election, or sharding, on Leases: a value for `OperatorOptions.leadership`.
 *
 * The Leases follow client-go's rules, so a Go operator can take turns with this one, and clocks need not agree. A
 * replica that has not renewed for `renewDeadline` has its runs cancelled and their writes refused, before another may
 * begin. It then campaigns again. Options that could not keep this promise throw at once.
 *
 * @example
 * const operator = createOperator({ watches, runners, leadership: leaseElection({ name: "shop-operator" }) });
 */
export function leaseElection(options: ElectionOptions): LeadershipFactory {
  const { name, shards = 1, leaseDuration = 15_000, renewDeadline = 10_000 } = options;
  if (name.length > LONGEST_NAME || !NAME.test(name)) {
    const rule = `lower-case letters, digits, "-" and ".", at most ${LONGEST_NAME}`;
    throw new Error(`${JSON.stringify(name)} cannot name a Lease: use ${rule}`);
  }
  if (!Number.isInteger(shards) || shards < 1 || shards > MOST_SHARDS) {
    throw new Error(`the number of shards must be from 1 to ${MOST_SHARDS}, not ${shards}`);
  }
  if (!(renewDeadline >= 1000 && leaseDuration > renewDeadline)) {
    const given = `${renewDeadline / 1000}s and ${leaseDuration / 1000}s`;
    throw new Error(`the renew deadline must be at least 1s and shorter than the lease duration, not ${given}`);
  }

  return ({ client, log, metrics }) => {
    const { namespace = client.namespace, identity = `${hostname()}_${randomUUID()}` } = options;
    const election = new Election(client, log, { name, namespace, identity, shards, leaseDuration, renewDeadline });
    new Gauge({
      name: "leader_election_master_status",
      help: "1 for each Lease that this replica holds, 0 for the others",
      labelNames: ["name"],
      registers: [metrics],
      collect() {
        for (const [shard, { name }] of election.leases.entries()) this.set({ name }, Number(election.holds(shard)));
      },
    });
    return election;
  };
}
