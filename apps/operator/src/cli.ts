#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import manifest from "../package.json" with { type: "json" };
import { defineDev } from "./commands/dev/command.ts";
import { defineInit } from "./commands/init/command.ts";
import { definePlan } from "./commands/plan/command.ts";
import { defineRbac } from "./commands/rbac/command.ts";
import { defineRun } from "./commands/run/command.ts";
import { defineValidate } from "./commands/validate/command.ts";
import { defineWhy } from "./commands/why/command.ts";

const USAGE_ERROR = 2;

const program = new Command("coxswain")
  .description("Runs Kubernetes operators written as Ansible roles, TypeScript handlers or runner plugins.")
  .version(manifest.version)
  .showHelpAfterError("(add --help for the usage)")
  .addHelpText("after", "\nExit codes: 0 for success, 1 for a failure, 2 for a wrong command line.")
  .exitOverride();

for (const define of [defineInit, defineDev, defineValidate, definePlan, defineRbac, defineRun, defineWhy])
  define(program);
program.command("version", { hidden: true }).action(() => console.log(manifest.version));

// A reader that has left, such as `head`, is no failure.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode && USAGE_ERROR;
  } else {
    const { name, message } = error instanceof Error ? error : new Error(String(error));
    console.error(name === "WatchesError" ? message : `error: ${message}`);
    process.exitCode = 1;
  }
}

// A handler or plugin may have left a timer or socket behind, which would keep the process alive.
await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
process.exit();
