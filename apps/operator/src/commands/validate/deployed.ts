import { messageOf } from "@coxswain/core/objects";
import type { Problem } from "@coxswain/watches";
import type { RunFlags } from "../run/command.ts";
import { parseRunFlags } from "../run/parse-flags.ts";
import { warningAt } from "./finding.ts";
import type { OperatorDeployment } from "./read/deployment.ts";

/** An operator as the project's manifests would start it. */
export interface DeployedOperator extends OperatorDeployment {
  flags: RunFlags;
  /** What `run` would say of its arguments. */
  problems: Problem[];
}

export function parseDeployment(deployment: OperatorDeployment): DeployedOperator {
  const { container, args, env } = deployment;
  const variable = (name: string) => env.get(name)?.at("value").text;
  const words = args.map(({ text }) => text.replace(/\$\((\w+)\)/g, (all, name) => variable(name) || all));
  // What only the cluster or an installer fills in cannot be judged.
  const isKnown = (word = "") => !/\$[({]|\{\{|<<|^<.*>$/.test(word);
  const known = words.filter(
    (word, index) => isKnown(word) && (isKnown(words[index + 1]) || words[index + 1]?.startsWith("--")),
  );
  const compat = `--compat=${variable("COXSWAIN_COMPAT") || false}`;
  try {
    const { flags, warnings } = parseRunFlags([compat, ...known]);
    const { position } = container.at("args");
    return {
      ...deployment,
      flags,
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
    return { ...deployment, flags: parseRunFlags(["--compat=false"]).flags, problems: [problem] };
  }
}
