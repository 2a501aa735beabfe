import type { Environment, Logger, RunnerPlugin } from "@coxswain/core";
import { loadWatches, type Problem, type Watch } from "@coxswain/watches";
import type { ProjectFlags } from "../flags/project.ts";
import { loadRunners } from "./runners.ts";

export interface Project {
  watches: Watch[];
  runners: RunnerPlugin[];
  env: Environment;
}

/** The project in the working directory, with the runners that its enabled watches need. */
export async function loadProject(flags: ProjectFlags, log: Logger): Promise<Project> {
  const env = environmentOf(flags);
  const watches = await loadWatches(flags.watchesFile, { env, onWarning: (warning) => logProblem(log, warning) });
  return { watches, runners: await loadRunners(watches, flags), env };
}

export function environmentOf({ ansibleRolesPath, ansibleCollectionsPath }: ProjectFlags): Environment {
  return {
    ...process.env,
    ...(ansibleRolesPath && { ANSIBLE_ROLES_PATH: ansibleRolesPath }),
    ...(ansibleCollectionsPath && { ANSIBLE_COLLECTIONS_PATH: ansibleCollectionsPath }),
  };
}

export function logProblem(log: Logger, { severity, position, message, hint }: Problem): void {
  const place = position ? `${position.file}:${position.line}:${position.column}: ` : "";
  log[severity === "error" ? "error" : "warn"](place + message, { hint });
}

export const usesAnsible = ({ runner }: Watch): boolean => runner.key === "role" || runner.key === "playbook";
