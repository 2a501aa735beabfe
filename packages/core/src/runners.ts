import { formatPath, type Problem, positionOf, type Watch, WatchesError } from "@coxswain/watches";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { messageOf } from "./kube/api-error.ts";
import { CONTRACT_VERSION, type Runner, type RunnerHost, type RunnerPlugin } from "./model/contract.ts";

export interface BoundRunner {
  watch: Watch;
  runner: Runner;
  pluginName: string;
}

export interface RunnerChoice {
  watch: Watch;
  plugin: RunnerPlugin;
  options: unknown;
}

/** Says what is wrong with the watches' choices of plugin and their options. It needs no cluster and starts nothing. */
export async function checkRunners(watches: readonly Watch[], plugins: readonly RunnerPlugin[]): Promise<Problem[]> {
  const results = await Promise.all(watches.map((watch) => check(watch, plugins)));
  return results.filter((result) => Array.isArray(result)).flat();
}

/** Finds each watch's plugin and parses its options, or throws all that `checkRunners` would say. */
export async function chooseRunners(
  watches: readonly Watch[],
  plugins: readonly RunnerPlugin[],
): Promise<RunnerChoice[]> {
  const results = await Promise.all(watches.map((watch) => check(watch, plugins)));
  if (results.every((result): result is RunnerChoice => !Array.isArray(result))) return results;
  throw new WatchesError(results.filter((result) => Array.isArray(result)).flat());
}

/** Makes a runner for each choice. If one cannot be made, those before it are closed. */
export async function createRunners(choices: RunnerChoice[], host: Omit<RunnerHost, "watch">): Promise<BoundRunner[]> {
  const bound: BoundRunner[] = [];
  for (const { watch, plugin, options } of choices) {
    try {
      const runner = await plugin.create(options, { ...host, watch, log: host.log.child({ kind: watch.kind }) });
      if (typeof runner?.run !== "function") throw new Error("its create() returned nothing with a run()");
      bound.push({ watch, runner, pluginName: plugin.name });
    } catch (cause) {
      await closeRunners(bound, host);
      const message = `the runner ${plugin.name} cannot start: ${messageOf(cause)}`;
      throw new WatchesError([at(watch, [watch.runner.key], message)]);
    }
  }
  return bound;
}

export async function closeRunners(bound: readonly BoundRunner[], { log }: Pick<RunnerHost, "log">): Promise<void> {
  await Promise.all(
    bound.map(async ({ runner, pluginName }) => {
      try {
        await runner.close?.();
      } catch (error) {
        log.warn(`The runner ${pluginName} failed to close: ${messageOf(error)}`);
      }
    }),
  );
}

async function check(watch: Watch, plugins: readonly RunnerPlugin[]): Promise<RunnerChoice | Problem[]> {
  const { key, name, options } = watch.runner;
  const problem = (message: string) => [at(watch, [key], message)];
  const plugin = plugins.find((each) => (key === "runner" ? each.name === name : each.selectedBy?.includes(key)));
  if (!plugin) return problem(key === "runner" ? `there is no runner named ${name}` : `no runner serves "${key}"`);
  if (plugin.contract !== CONTRACT_VERSION) {
    const versions = `version ${plugin.contract} of the runner contract, and this is version ${CONTRACT_VERSION}`;
    return problem(`the runner ${plugin.name} was written for ${versions}`);
  }
  if (!plugin.options?.["~standard"]) return problem(`the runner ${plugin.name} has no Standard Schema as its options`);
  try {
    const result = await plugin.options["~standard"].validate(options);
    if (!result.issues) return { watch, plugin, options: result.value };
    return result.issues.map((issue) => {
      const path = ["options", ...pathOf(issue)];
      return at(watch, path, `the runner ${plugin.name} refuses ${formatPath(path)}: ${issue.message}`);
    });
  } catch (error) {
    return problem(`the runner ${plugin.name} failed to check its options: ${messageOf(error)}`);
  }
}

function pathOf({ path = [] }: StandardSchemaV1.Issue): (string | number)[] {
  const keys = path.map((segment) => (typeof segment === "object" ? segment.key : segment));
  return keys.map((key) => (typeof key === "number" ? key : String(key)));
}

function at(watch: Watch, path: (string | number)[], message: string): Problem {
  return { severity: "error", message, path: [watch.kind, ...path], position: positionOf(watch, path) };
}
