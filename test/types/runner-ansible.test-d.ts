import type { RunnerPlugin } from "@coxswain/core";
import ansible, { type AnsibleSettings, ansibleRunner } from "@coxswain/runner-ansible";
import type { AnsibleOptions } from "@coxswain/watches";
import { expectTypeOf, test } from "vitest";

test("the default export is the runner without settings, and is a plugin like any other", () => {
  expectTypeOf(ansible).toEqualTypeOf(ansibleRunner());
  expectTypeOf(ansible).toExtend<RunnerPlugin>();
});

test("the runner takes the options that watches gives it", () => {
  expectTypeOf<AnsibleOptions>().toExtend<Parameters<typeof ansible.create>[0]>();
});

test("the settings name their choices", () => {
  expectTypeOf<AnsibleSettings["engine"]>().toEqualTypeOf<"warm" | "process" | undefined>();
  expectTypeOf<AnsibleSettings["logEvents"]>().toEqualTypeOf<"tasks" | "everything" | "nothing" | undefined>();
  // @ts-expect-error: arguments are one text, as on the command line
  ansibleRunner({ args: ["--check"] });
});
