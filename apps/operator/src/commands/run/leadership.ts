import type { Environment, OperatorOptions } from "@coxswain/core";
import type { RunFlags } from "./command.ts";

export function leadershipOf(flags: RunFlags, _env: Environment): OperatorOptions["leadership"] {
  if (flags.leaderElect || flags.shards) throw new Error("--leader-elect and --shards are not supported yet");
  return undefined;
}
