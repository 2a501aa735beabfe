import type { KubeObject, Outcome, Reason, Run, Runner, RunnerHost, RunnerPlugin } from "@coxswain/core";
import { expectTypeOf, test } from "vitest";
import { z } from "zod";

declare const run: Run;
declare const outcome: Outcome;
const runner: Runner = { run: async () => ({ ok: true }) };
const options = z.object({ greeting: z.string().default("Hello") });
type Greeter = RunnerPlugin<{ greeting: string }>;

test("create gets the options as the schema gives them", () => {
  const plugin: Greeter = {
    contract: 1,
    name: "greeter",
    options,
    create(given, host) {
      expectTypeOf(given).toEqualTypeOf<{ greeting: string }>();
      expectTypeOf(host).toEqualTypeOf<RunnerHost>();
      return runner;
    },
  };
  expectTypeOf(plugin).toExtend<RunnerPlugin>();
});

test("another contract, or a schema of other options, is refused", () => {
  expectTypeOf<Greeter["contract"]>().toEqualTypeOf<1>();
  expectTypeOf(options).toExtend<Greeter["options"]>();
  expectTypeOf(z.object({ greeting: z.number() })).not.toExtend<Greeter["options"]>();
});

test("a runner needs only run, which must say how it ended", () => {
  expectTypeOf<{ run(): Promise<{ ok: true }> }>().toExtend<Runner>();
  expectTypeOf<{ run(): Promise<void> }>().not.toExtend<Runner>();
});

test("a failure has a message, and only a success can requeue", () => {
  expectTypeOf<{ ok: false }>().not.toExtend<Outcome>();
  // @ts-expect-error: a failure is retried with backoff
  ({ ok: false, message: "no", requeueAfter: 1000 }) satisfies Outcome;
  if (outcome.ok) expectTypeOf(outcome.requeueAfter).toEqualTypeOf<number | undefined>();
  else expectTypeOf(outcome.message).toEqualTypeOf<string>();
});

test("a run's object is unchecked beyond its metadata, and a read may find nothing", () => {
  expectTypeOf(run.object.metadata.uid).toEqualTypeOf<string>();
  expectTypeOf(run.object.spec).toBeUnknown();
  expectTypeOf(run.reasons).toEqualTypeOf<readonly Reason[]>();
  const found = run.client.get({ apiVersion: "v1", kind: "Secret", name: "a" });
  expectTypeOf(found).resolves.toEqualTypeOf<KubeObject | undefined>();
});
