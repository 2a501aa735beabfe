import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { Gauge } from "prom-client";
import { Election } from "./election.ts";
import type { LeadershipFactory } from "./leadership.ts";

/** Durations are in milliseconds. */
export interface ElectionOptions {
  /** The Lease's name. Those of shards add `-shard-<number>`. */
  name: string;
  /** Default: the operator's own. */
  namespace?: string;
  /** Must differ for each start of each replica. Default: the host's name and a random suffix. */
  identity?: string;
  /** Into how many parts the resources are divided among the replicas. Default: 1, which is one leader. */
  shards?: number;
  /** How long the others wait for a silent holder. Default: 15 seconds. */
  leaseDuration?: number;
  /** How long a holder goes on without a renewal. Default: 10 seconds. */
  renewDeadline?: number;
}

const MOST_SHARDS = 128;
const NAME = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
// Leaves room for a shard's suffix.
const LONGEST_NAME = 240;

/** Leader election, or sharding, on Leases: a value for `OperatorOptions.leadership`. */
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
