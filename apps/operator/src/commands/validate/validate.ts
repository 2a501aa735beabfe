import { typeOf } from "@coxswain/core/objects";
import { loadWatches, type Problem, type Watch, WatchesError } from "@coxswain/watches";
import { environmentOf, usesAnsible } from "../../project/load.ts";
import { counted, type Paint, paintFor, renderProblem } from "../../terminal.ts";
import { checkSyntax, readAnsibleFiles } from "./ansible-files.ts";
import type { ValidateFlags } from "./command.ts";
import { checkDefinitions } from "./definitions.ts";
import { type Difference, differencesFor } from "./differences.ts";
import { checkEachRunner } from "./runners.ts";

interface Findings {
  watches: Watch[];
  problems: Problem[];
  differences: Difference[];
}

export async function validate(flags: ValidateFlags): Promise<void> {
  const findings = await examine(flags);
  const valid = findings.problems.every(({ severity }) => severity !== "error");
  const watches = findings.watches.map((watch) => {
    const { enabled, runner } = watch;
    return { ...typeOf(watch), enabled, runner: runner.name ?? runner.key };
  });
  console.log(
    flags.json ? JSON.stringify({ valid, ...findings, watches }, null, 2) : render(findings, paintFor(process.stdout)),
  );
  if (!valid) process.exitCode = 1;
}

async function examine(flags: ValidateFlags): Promise<Findings> {
  const env = environmentOf(flags);
  const problems: Problem[] = [];
  const onWarning = (warning: Problem) => problems.push(warning);
  const watches = await loadWatches(flags.watchesFile, { env, strict: true, onWarning }).catch((error) => {
    if (!(error instanceof WatchesError)) throw error;
    problems.push(...error.problems);
    // When only keys are unknown, the rest can still be checked.
    return loadWatches(flags.watchesFile, { env }).catch(() => []);
  });

  const ansible = await Promise.all(
    watches
      .filter((watch) => watch.enabled && usesAnsible(watch))
      .map(async (watch) => ({ watch, files: await readAnsibleFiles(watch) })),
  );
  problems.push(
    ...checkSyntax(ansible.flatMap(({ files }) => files)),
    ...(await checkEachRunner(watches, flags)),
    ...(await checkDefinitions(watches)),
  );
  return { watches, problems, differences: differencesFor(ansible) };
}

function render({ watches, problems, differences }: Findings, paint: Paint): string {
  const errors = problems.filter(({ severity }) => severity === "error").length;
  const counts = `${counted(errors, "error")}, ${counted(problems.length - errors, "warning")}`;
  const differenceLines = differences.flatMap(({ kinds, change, wayBack }) => [
    `  ${paint("cyan", kinds.join(", "))}: ${change}`,
    ...(wayBack ? [paint("dim", `    way back: ${wayBack}`)] : []),
  ]);
  const paragraphs = [
    problems.map(renderProblem),
    differences.length > 0
      ? [paint("bold", "If you come from ansible-operator, this differs:"), ...differenceLines]
      : [],
    [
      errors > 0
        ? paint("red", `Not valid: ${counts}.`)
        : paint("green", `Valid: ${watches.length} watched, ${counts}.`),
    ],
  ];
  return paragraphs.flatMap((lines) => (lines.length > 0 ? lines.join("\n") : [])).join("\n\n");
}
