import { messageOf, type RunnerPlugin } from "@coxswain/core";
import type { Problem, Watch } from "@coxswain/watches";
import type { ProjectFlags } from "../flags/project.ts";
import { problemAt } from "./problem.ts";

const MIB = 1024 * 1024;

/** Imports only the runners that enabled watches need: an operator without Ansible watches never loads that one. */
export async function loadRunners(
  watches: readonly Watch[],
  flags: ProjectFlags,
): Promise<{ runners: RunnerPlugin[]; problems: Problem[] }> {
  const runners = new Map<string, RunnerPlugin>();
  const problems: Problem[] = [];
  for (const watch of watches) {
    const { key, name } = watch.runner;
    const id = name === undefined ? `built-in ${key === "handler" ? "js" : "ansible"}` : `plugin ${name}`;
    if (!watch.enabled || runners.has(id)) continue;
    try {
      runners.set(id, await importRunner(watch, flags));
    } catch (error) {
      const message = `cannot load the runner${name ? ` "${name}"` : ""}: ${messageOf(error)}`;
      problems.push(problemAt(watches, watch, [key], { severity: "error", message }));
    }
  }
  return { runners: [...runners.values()], problems };
}

async function importRunner({ runner }: Watch, flags: ProjectFlags): Promise<RunnerPlugin> {
  if (runner.name !== undefined) return (await import("./plugin.ts")).importPlugin(runner.name, process.cwd());
  if (runner.key === "handler") return (await import("@coxswain/runner-js")).default;
  return (await import("@coxswain/runner-ansible")).ansibleRunner({
    engine: flags.ansibleEngine,
    verbosity: flags.ansibleVerbosity,
    args: flags.ansibleArgs,
    logEvents: flags.ansibleLogEvents,
    rolesPath: flags.ansibleRolesPath,
    collectionsPath: flags.ansibleCollectionsPath,
    userMetricsPort: flags.ansibleMetricsPort,
    artifactsBudget: flags.ansibleArtifactsMib && flags.ansibleArtifactsMib * MIB,
  });
}
