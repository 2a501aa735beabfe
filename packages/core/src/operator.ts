import { Registry } from "prom-client";
import type { Explanation } from "./model/explanation.ts";
import type { OperatorOptions } from "./operator-options.ts";
import { containerLimits, processBudget } from "./queue/process-budget.ts";
import { allotSlots } from "./queue/slots.ts";
import { Controller } from "./reconcile/controller.ts";
import { Parts } from "./reconcile/parts.ts";
import { type BoundRunner, chooseRunners, closeRunners, createRunners } from "./runners.ts";
import { openServices, type Services } from "./services.ts";
import { within } from "./support/time.ts";
import { explain } from "./telemetry/inspect.ts";

export interface Operator extends AsyncDisposable {
  readonly metrics: Registry;
  /** Resolves once the runners are made and the watches begun. It does not wait for the cluster. */
  start(): Promise<void>;
  /** Lets runs end, saves checkpoints, gives up leadership and closes everything. */
  stop(): Promise<void>;
  /** What keeps the operator from being ready; empty when it is. */
  missing(): string[];
  /** The resources that match. `kind` may be in any letter case, plural, or followed by `.group`. */
  explain(query: { kind: string; name: string; namespace?: string }): Explanation[];
}

interface Started {
  services: Services;
  runners: BoundRunner[];
  controllers: Controller[];
}

/** Time for cancelled runs to end and for their conditions to be written. */
const LAST_WRITES = 15_000;

/** Makes an operator, which starts once and stops once. It keeps no global state, so a process can hold several. */
export function createOperator(options: OperatorOptions): Operator {
  const metrics = options.metrics ?? new Registry();
  let starting: Promise<void> | undefined;
  let stopping: Promise<void> | undefined;
  let started: Started | undefined;

  async function start(): Promise<void> {
    started = await open(options, metrics);
    const { services, controllers } = started;
    services.leadership.start({
      begin(shard) {
        if (!stopping) for (const controller of controllers) void controller.begin(shard);
      },
      async end(shard, how) {
        const cancellation = how === "cancel" ? "this replica no longer leads" : undefined;
        await Promise.all(controllers.map((controller) => controller.end(shard, cancellation)));
      },
    });
  }

  async function stop(): Promise<void> {
    await starting?.catch(() => {});
    if (started) await close(started, options.shutdownTimeout ?? 30_000);
  }

  return {
    metrics,
    start: () => (starting ??= stopping ? Promise.reject(new Error("a stopped operator cannot start")) : start()),
    stop: () => (stopping ??= stop()),
    [Symbol.asyncDispose]: () => (stopping ??= stop()),
    missing() {
      if (stopping) return ["the operator is stopping"];
      if (!started) return ["the runners have not started"];
      const { problem } = started.services.leadership;
      return [...(problem ? [problem] : []), ...started.controllers.flatMap(({ parts }) => parts.sources.problems())];
    },
    explain: (query) => started?.controllers.flatMap(({ parts }) => explain(parts, query)) ?? [],
  };
}

async function open(options: OperatorOptions, metrics: Registry): Promise<Started> {
  const watches = options.watches.filter(({ enabled }) => enabled);
  const choices = await chooseRunners(watches, options.runners);
  const services = await openServices(options, metrics);
  for (const { kind, enabled } of options.watches) if (!enabled) services.log.info("The watch is turned off", { kind });
  const runners = await createRunners(choices, services.runnerHost).catch(async (error) => {
    await services.close();
    throw error;
  });
  const slotsOf = allotSlots(runners, processBudget(containerLimits()), options.maxConcurrentReconciles);
  const controllers = runners.map((bound) => new Controller(new Parts(services, bound, slotsOf(bound))));
  return { services, runners, controllers };
}

async function close({ services, runners, controllers }: Started, patience: number): Promise<void> {
  services.leadership.resign?.();
  const shards = Array.from({ length: services.leadership.shards }, (_, shard) => shard);
  const endAll = (cancellation?: string) =>
    Promise.all(controllers.flatMap((controller) => shards.map((shard) => controller.end(shard, cancellation))));
  if (!(await within(patience, endAll()))) {
    services.hurry();
    await within(LAST_WRITES, endAll("the operator is stopping"));
  }
  for (const { parts } of controllers) parts.sources.stop();
  await services.leadership.stop();
  await closeRunners(runners, services);
  await services.close();
}
