import { CONTRACT_VERSION, type RunnerPlugin } from "@coxswain/core";
import { sharedCommons } from "./commons.ts";
import { type Options, optionsSchema } from "./options.ts";
import { AnsibleRunner } from "./runner.ts";
import type { AnsibleSettings } from "./settings.ts";

export type { AnsibleSettings } from "./settings.ts";

/** The runner of watches with `role` or `playbook`. */
export function ansibleRunner(settings: AnsibleSettings = {}): RunnerPlugin<Options> {
  const joinCommons = sharedCommons(settings);
  return {
    contract: CONTRACT_VERSION,
    name: "ansible",
    selectedBy: ["role", "playbook"],
    options: optionsSchema,
    async create(options, host) {
      const commons = await joinCommons(host);
      try {
        return await AnsibleRunner.create({ settings, options, host, commons });
      } catch (error) {
        await commons.close();
        throw error;
      }
    },
  };
}

export default ansibleRunner();
