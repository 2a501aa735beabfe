import { tmpdir } from "node:os";
import { checkRunners, messageOf, type RunnerPlugin, silentLogger } from "@coxswain/core";
import { type Problem, type Watch, WatchesError } from "@coxswain/watches";
import { Registry } from "prom-client";
import type { ProjectFlags } from "../../flags/project.ts";
import { environmentOf } from "../../project/load.ts";
import { problemAt } from "../../project/problem.ts";
import { loadRunners } from "../../project/runners.ts";

/** Checks each watch's runner and options, and loads handlers. No other runner is made: it might start a process. */
export async function checkEachRunner(watches: Watch[], flags: ProjectFlags): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const [index, watch] of watches.entries()) {
    // Checked alone, so that one plugin that cannot be loaded hides nothing of the others.
    const found = watch.enabled ? await checkRunner(watch, flags) : [];
    problems.push(...found.map((problem) => ({ ...problem, path: [index, ...problem.path.slice(1)] })));
  }
  return problems;
}

async function checkRunner(watch: Watch, flags: ProjectFlags): Promise<readonly Problem[]> {
  try {
    const plugins = await loadRunners([watch], flags);
    const problems = await checkRunners([watch], plugins);
    if (problems.length === 0 && watch.runner.key === "handler" && plugins[0])
      await loadHandler(plugins[0], watch, flags);
    return problems;
  } catch (error) {
    if (error instanceof WatchesError) return error.problems;
    return [problemAt([watch], watch, [watch.runner.key], { severity: "error", message: messageOf(error) })];
  }
}

async function loadHandler(plugin: RunnerPlugin, watch: Watch, flags: ProjectFlags): Promise<void> {
  const folders = { projectDir: process.cwd(), scratchDir: tmpdir() };
  const host = { ...folders, watch, log: silentLogger, env: environmentOf(flags), metrics: new Registry() };
  const runner = await plugin.create(watch.runner.options, host);
  await runner.close?.();
}
