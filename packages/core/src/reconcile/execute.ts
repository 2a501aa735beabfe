import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { maskOutcome, maskRun, type UnmaskedRun } from "../gateway/masking.ts";
import type { GatewayProxy } from "../gateway/proxy.ts";
import type { GatewayScope } from "../gateway/scope.ts";
import { Session } from "../gateway/session.ts";
import { messageOf } from "../kube/api-error.ts";
import { Client } from "../kube/client.ts";
import { isRecord } from "../kube/objects.ts";
import type { Outcome, Run, Runner } from "../model/contract.ts";

/** What all runs of one watch share. */
export interface Stage {
  runner: Runner;
  pluginName: string;
  scope: GatewayScope;
  proxy: GatewayProxy;
  scratchDir: string;
}

export interface RunRequest extends Pick<Run, "id" | "object" | "finalizing" | "reasons" | "signal" | "log"> {
  step: Run["step"];
  event: Run["event"];
  mayWrite(): boolean;
}

export interface Execution {
  outcome: Outcome;
  /** The `idOf` each object that the run changed. */
  changed: ReadonlySet<string>;
}

/** How long a cancelled run may take to end. After that it is left behind, with no access to the API. */
const GRACE = 10_000;

/** Gives one run to a runner, with its own session at the gateway. Never rejects. */
export async function execute(stage: Stage, request: RunRequest): Promise<Execution> {
  const { id, object, finalizing, reasons, signal } = request;
  const { scope } = stage;
  const session = new Session(scope, object, request.mayWrite);
  const { secrets } = session;
  const namespace = object.metadata.namespace ?? "default";
  const file = join(stage.scratchDir, `coxswain-kubeconfig-${id}`);
  let kubeconfig: Promise<string> | undefined;
  const writeKubeconfig = async () => {
    session.closed.throwIfAborted();
    await writeFile(file, stage.proxy.admit(session, namespace), { mode: 0o600, flag: "wx" }).catch((cause) => {
      throw new Error(`cannot write to the scratch folder ${stage.scratchDir}: ${messageOf(cause)}`, { cause });
    });
    return file;
  };
  const run: UnmaskedRun = {
    id,
    object: structuredClone(object),
    finalizing,
    reasons,
    signal,
    log: request.log,
    client: new Client(session.transport, scope.discovery, namespace),
    kubeconfig: () => (kubeconfig ??= writeKubeconfig()),
    stepStarted() {},
    step: request.step,
    event: request.event,
    watchedVersion: (ref) =>
      scope.dependents.isWatching(ref, ref.namespace) ? scope.dependents.known(ref)?.version : undefined,
  };
  signal.addEventListener("abort", () => session.close());
  const outcome = await outcomeOf(stage, maskRun(run, secrets));
  session.close();
  await kubeconfig?.catch(() => {}).then(() => rm(file, { force: true }).catch(() => {}));
  return { outcome: maskOutcome(outcome, secrets), changed: session.changed };
}

async function outcomeOf({ runner, pluginName }: Stage, run: Run): Promise<Outcome> {
  const { signal } = run;
  let timer: NodeJS.Timeout | undefined;
  let hasEnded = false;
  const abandoned = new Promise<never>((_, reject) => {
    signal.addEventListener("abort", () => {
      if (hasEnded) return;
      timer = setTimeout(() => {
        run.log.warn(`The run was cancelled ${GRACE / 1000} s ago and has not ended; it is left behind`);
        reject(signal.reason);
      }, GRACE);
    });
  });
  let outcome: Outcome;
  try {
    signal.throwIfAborted();
    const returned: unknown = await Promise.race([runner.run(run), abandoned]);
    if (!isOutcome(returned)) throw new Error("it returned neither { ok: true } nor { ok: false, message }");
    outcome = returned;
  } catch (error) {
    outcome = { ok: false, message: `The runner ${pluginName} failed: ${messageOf(error)}` };
  } finally {
    hasEnded = true;
    clearTimeout(timer);
  }
  if (!signal.aborted) return outcome;
  // A cancelled run had lost its access before it ended, so not even its success can be believed.
  const told = outcome.ok || outcome.message.includes(messageOf(signal.reason)) ? "" : `\n${outcome.message}`;
  return { ok: false, message: `The run was cancelled: ${messageOf(signal.reason)}${told}`, details: outcome.details };
}

function isOutcome(value: unknown): value is Outcome {
  if (!isRecord(value) || !Array.isArray(value.conditions ?? [])) return false;
  const { ok, message, requeueAfter = 0 } = value;
  return ok === true ? typeof requeueAfter === "number" && !Number.isNaN(requeueAfter) : typeof message === "string";
}
