import { readFileSync } from "node:fs";
import { Command } from "commander";
import { expect, test } from "vitest";
import { defineDev } from "../src/commands/dev/command.ts";
import { defineRun } from "../src/commands/run/command.ts";
import { differencesFor } from "../src/commands/validate/differences.ts";

const page = (name: string) => readFileSync(new URL(`../../../docs/${name}.md`, import.meta.url), "utf8");

test.each([defineRun, defineDev])("the CLI's page names every flag of %o", (define) => {
  const program = new Command();
  define(program);
  const flags = program.commands[0].options.map(({ long }) => long);
  expect(flags.filter((flag) => !new RegExp(`\`${flag}[\` ]`).test(page("cli")))).toEqual([]);
});

test("the migration guide has a row for each difference that validate can report, and no other", () => {
  const settings = { group: "", reconcilePeriod: 0, watchDependentResources: true, manageStatus: true, selector: {} };
  const watch = { ...settings, kind: "Secret", runner: { options: { markUnsafe: true } } };
  const files = [{ text: "rescue:\nkubectl --server localhost:8888\nrequeue_after" }];
  const rows = [...page("migrating").matchAll(/^\| `([a-z-]+)` +\|/gm)].map(([, id]) => id);
  expect(differencesFor([{ watch, files }]).map(({ id }) => id)).toEqual(rows);
});
