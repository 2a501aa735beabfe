import { type Command, InvalidArgumentError } from "commander";
import { type FindFlags, findFlags } from "../../flags/find.ts";

export interface WhyFlags extends FindFlags {
  namespace?: string;
  json?: boolean;
}

export function defineWhy(program: Command): Command {
  const command = program
    .command("why")
    .summary("tell why a resource ran, what was ignored, and when it runs next")
    .description("Asks the operators on this machine about a resource's recent runs.")
    .argument("<kind/name>", "the kind may be plural, in any letter case, and followed by .group", resource)
    .option("-n, --namespace <name>", "default: any")
    .option("--json", "print a list of explanations as JSON")
    .addHelpText("after", "\nIn a cluster:\n  kubectl exec deploy/my-operator -- coxswain why site/blog -n shop");
  for (const option of findFlags()) command.addOption(option);
  return command;
}

function resource(text: string): { kind: string; name: string } {
  const [kind, name, ...more] = text.split("/");
  if (kind && name && more.length === 0) return { kind, name };
  throw new InvalidArgumentError("Expected KIND/NAME, such as site/blog. The namespace goes in -n.");
}
