import { CONTRACT_VERSION, type RunnerPlugin } from "@coxswain/core";
import { type Options, optionsSchema } from "./options.ts";
import type { AnsibleSettings } from "./settings.ts";

export type { AnsibleSettings } from "./settings.ts";

/** The runner of watches with `role` or `playbook`. */
export function ansibleRunner(_settings: AnsibleSettings = {}): RunnerPlugin<Options> {
  return {
    contract: CONTRACT_VERSION,
    name: "ansible",
    selectedBy: ["role", "playbook"],
    options: optionsSchema,
    create() {
      throw new Error("no engine is available yet");
    },
  };
}

export default ansibleRunner();
