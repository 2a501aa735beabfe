import { randomUUID } from "node:crypto";
import { Registry } from "prom-client";
import { noDependents } from "./gateway/scope.ts";
import { groupKindOf, type KubeObject, labelOf, typeOf } from "./kube/objects.ts";
import type { Outcome } from "./model/contract.ts";
import { WriteLog } from "./model/write-log.ts";
import type { OperatorOptions } from "./operator-options.ts";
import { execute } from "./reconcile/execute.ts";
import { type BoundRunner, chooseRunners, closeRunners, createRunners } from "./runners.ts";
import { openServices } from "./services.ts";

/**
 * Gives one object to the runner of its watch, through the gateway. Nothing is watched, and no finalizer, status or
 * Event is written. An object with a `deletionTimestamp` is finalized.
 */
export async function runOnce(
  options: OperatorOptions,
  object: KubeObject,
  signal: AbortSignal = new AbortController().signal,
): Promise<Outcome> {
  const watch = options.watches.find((candidate) => groupKindOf(typeOf(candidate)) === groupKindOf(object));
  if (!watch) throw new Error(`there is no watch of ${groupKindOf(object)}`);
  const choices = await chooseRunners([watch], options.runners);
  const services = await openServices(options, options.metrics ?? new Registry());
  try {
    const runners = await createRunners(choices, services.runnerHost);
    const nothing = () => {};
    const unwatched = { writes: new WriteLog(), dependents: noDependents, watchedKinds: new Set<string>() };
    const scope = { ...services.gateway, ...unwatched, wroteOwner: nothing };
    const { outcome } = await execute(
      { ...services.stage, ...(runners[0] as BoundRunner), scope },
      {
        id: randomUUID(),
        object,
        finalizing: object.metadata.deletionTimestamp !== undefined,
        reasons: [{ type: "requested" }],
        signal,
        log: services.log.child({ kind: watch.kind, resource: labelOf(object) }),
        step: nothing,
        event: nothing,
        mayWrite: () => true,
      },
    );
    await closeRunners(runners, services);
    return outcome;
  } finally {
    await services.close();
  }
}
