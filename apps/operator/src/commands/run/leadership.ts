import { type Environment, leaseElection, type OperatorOptions } from "@coxswain/core";
import type { RunFlags } from "./command.ts";

export function leadershipOf(flags: RunFlags, env: Environment): OperatorOptions["leadership"] {
  const { leaderElect, shards } = flags;
  if (!leaderElect && !shards) return undefined;
  if (leaderElect === false)
    throw new Error("--shards works through Leases, so it cannot go with --leader-elect=false");
  const name = flags.leaderElectionId || env.OPERATOR_NAME;
  if (!name) {
    const flag = shards ? "--shards" : "--leader-elect";
    throw new Error(`${flag} needs a name for the Lease, the same on all replicas: give --leader-election-id`);
  }
  return leaseElection({
    name,
    shards,
    namespace: flags.leaderElectionNamespace || undefined,
    leaseDuration: flags.leaderElectLeaseDuration,
    renewDeadline: flags.leaderElectRenewDeadline,
  });
}
