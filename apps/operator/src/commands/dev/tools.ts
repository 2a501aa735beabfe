import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import type { Environment } from "@coxswain/core";
import { installTools, toolsets } from "@coxswain/core/testing";
import type { Watch } from "@coxswain/watches";
import { usesAnsible } from "../../project/load.ts";
import type { DevFlags } from "./command.ts";
import { say } from "./context.ts";

export interface Tools {
  binDir: string;
  /** What the operator's environment needs in order to use them. */
  env: Environment;
}

/** Installs what is missing. An active virtual environment with Ansible is the project's own choice, and is kept. */
export async function prepareTools(watches: Watch[], flags: DevFlags, signal: AbortSignal): Promise<Tools> {
  const { VIRTUAL_ENV, XDG_CACHE_HOME, PATH } = process.env;
  const dir = resolve(flags.toolsDir ?? join(XDG_CACHE_HOME || join(homedir(), ".cache"), "coxswain", "tools"));
  const hasOwnAnsible = VIRTUAL_ENV && existsSync(join(VIRTUAL_ENV, "bin", "ansible-playbook"));
  const needsAnsible = !hasOwnAnsible && watches.some((watch) => watch.enabled && usesAnsible(watch));
  const sets = [...(flags.kubeconfig ? [] : [toolsets.controlPlane]), ...(needsAnsible ? [toolsets.ansible] : [])];
  const binDir = await installTools(sets, { dir, onProgress: say, signal });
  if (!needsAnsible) return { binDir, env: { PATH: [PATH, binDir].join(delimiter) } };
  if (existsSync("requirements.yml")) {
    say(
      `for collections beyond Ansible's own: ${join(binDir, "ansible-galaxy")} collection install -r requirements.yml`,
    );
  }
  return { binDir, env: { PATH: [binDir, PATH].join(delimiter), VIRTUAL_ENV: undefined } };
}
