import { CONTRACT_VERSION, type RunnerPlugin } from "@coxswain/core";
import { type Options, optionsSchema } from "./options.ts";
import { AnsibleRunner } from "./runner.ts";
import type { AnsibleSettings } from "./settings.ts";
import { shareResources } from "./shared-resources.ts";

export type { AnsibleSettings } from "./settings.ts";

/**
 * Makes the runner of watches with `role` or `playbook`. It runs them on real Ansible, with the variables and the
 * environment of ansible-operator.
 *
 * `ansible-playbook` and `ansible-runner` must be on the `PATH` of the operator's `env`, or the operator does not start.
 * All Ansible watches of an operator share one warm Python process. A run that is cancelled loses every process that it
 * started, and no process outlives the operator.
 *
 * @example
 * const watches = await loadWatches("watches.yaml", { env });
 * await createOperator({ watches, runners: [ansibleRunner({ verbosity: 0 })], env }).start();
 */
export function ansibleRunner(settings: AnsibleSettings = {}): RunnerPlugin<Options> {
  const acquireResources = shareResources(settings);
  return {
    contract: CONTRACT_VERSION,
    name: "ansible",
    selectedBy: ["role", "playbook"],
    options: optionsSchema,
    async create(options, host) {
      const shared = await acquireResources(host);
      try {
        return await AnsibleRunner.create({ settings, options, host, shared });
      } catch (error) {
        await shared.close();
        throw error;
      }
    },
  };
}

/** The Ansible runner with its default settings. */
export default ansibleRunner();
