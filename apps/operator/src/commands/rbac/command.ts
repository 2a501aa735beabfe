import type { Command } from "commander";
import { type FindFlags, findFlags } from "../../flags/find.ts";
import { type ProjectFlags, projectFlags } from "../../flags/project.ts";

export interface RbacFlags extends ProjectFlags, FindFlags {
  name?: string;
  metrics?: string[];
  leaderElect?: boolean;
}

const EXAMPLES = `
Examples:
  coxswain rbac > config/rbac/role.yaml      while coxswain dev runs in another terminal
  kubectl exec deploy/my-operator -- coxswain rbac --leader-elect`;

export function defineRbac(program: Command): Command {
  const command = program
    .command("rbac")
    .summary("print the least RBAC rules that the operator needs")
    .description("Prints the rules that cover what the watches need and what the runs of a running operator have done.")
    .option("--name <name>", "of the roles (default: the project's folder)")
    .option("--metrics <files...>", "saved output of an operator's /metrics, in place of asking one")
    .option("--leader-elect", "include the Leases of leader election and shards")
    .addHelpText("after", EXAMPLES);
  for (const option of [...projectFlags(), ...findFlags()]) command.addOption(option);
  return command;
}
