import { GoCommand } from "../../flags/values.ts";
import { defineRun } from "./command.ts";
import { settleFlags } from "./settle-flags.ts";

/** What `coxswain run` would make of these arguments. It throws where that would end with a wrong command line. */
export function parseRunFlags(args: string[]): ReturnType<typeof settleFlags> {
  const program = new GoCommand().exitOverride().configureOutput({ outputError() {} });
  const command = defineRun(program).helpOption(false).parse(args, { from: "user" });
  return settleFlags(command.opts(), command.args);
}
