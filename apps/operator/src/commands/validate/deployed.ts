import { messageOf } from "@coxswain/core/objects";
import type { Problem } from "@coxswain/watches";
import type { RunFlags } from "../run/command.ts";
import { parseRunFlags } from "../run/parse-flags.ts";
import { warningAt } from "./finding.ts";
import type { OperatorDeployment } from "./read/deployment.ts";

/** An operator as the project's manifests would start it. */
export interface DeployedOperator extends OperatorDeployment {
  flags: RunFlags;
  /** The variables whose values the manifests give, without Ansible's, which name paths of the image. */
  variables: Record<string, string>;
  /** What `run` would say of its arguments. */
  problems: Problem[];
}

/** What only the cluster or an installer fills in cannot be judged. */
const isKnown = (word = ""): boolean => !/\$[({]|\{\{|<<|^<.*>$/.test(word);

export function parseDeployment(deployment: OperatorDeployment): DeployedOperator {
  const { container, args, env } = deployment;
  const variable = (name: string) => env.get(name)?.at("value").text ?? "";
  const names = [...env.keys()].filter((name) => variable(name) && isKnown(variable(name)) && !/^ANSIBLE_/.test(name));
  const variables = Object.fromEntries(names.map((name) => [name, variable(name)]));
  const words = args.map(({ text }) => text.replace(/\$\((\w+)\)/g, (all, name) => variable(name) || all));
  const lacksValue = (word: string, next = "") => !word.includes("=") && !isKnown(next) && !next.startsWith("--");
  const known = words.filter((word, index) => isKnown(word) && !lacksValue(word, words[index + 1]));
  const compat = `--compat=${variables.COXSWAIN_COMPAT ?? false}`;
  try {
    const { flags, warnings } = parseRunFlags([compat, ...known]);
    const { position } = container.at("args");
    return {
      ...deployment,
      flags,
      variables,
      problems: warnings.map((text) => warningAt(position, text, "the operator still starts")),
    };
  } catch (error) {
    const message = messageOf(error)
      .replace(/^error: /, "")
      .replaceAll("\n", " ");
    const culprit = args.find(({ text }) => text.startsWith("-") && message.includes(text.split("=")[0] as string));
    const problem = warningAt(
      (culprit ?? container).position,
      `the operator would not start: ${message}`,
      "see coxswain run --help",
    );
    return { ...deployment, flags: parseRunFlags(["--compat=false"]).flags, variables, problems: [problem] };
  }
}
