import {
  type KubeObject,
  type LogFields,
  type Logger,
  type Manifest,
  type Outcome,
  type Reason,
  type RunEvent,
  refOf,
  silentLogger,
} from "@coxswain/core";
import { applyMergePatch, idOf } from "@coxswain/core/objects";
import type { Handler } from "../api/handler.ts";
import { HandlerRunner } from "../handler-runner.ts";
import { createInlineExecutor } from "../invoke/inline-executor.ts";
import type { Level } from "../invoke/invocation.ts";
import { TIME_LIMITS } from "../invoke/time-limits.ts";
import { FakeClient } from "./fake-client.ts";

/** What `runHandler` starts from. */
export interface Given {
  /** The resource, or a part of it. By default it is `example` in the namespace `default`. */
  object?: Partial<Manifest>;
  /** Replaces the resource's spec. */
  spec?: unknown;
  /** What is in the cluster already. */
  objects?: Manifest[];
  /** The watch's `vars`. */
  vars?: Record<string, unknown>;
  /** By default `created`, or `deleting` when finalizing. */
  reasons?: Reason[];
  /** Calls `finalize` in place of `reconcile`. */
  finalizing?: boolean;
  /** Becomes the context's `signal`. */
  signal?: AbortSignal;
}

/** What came of a run. It can be spread into the next `Given`, to go on where this run ended. */
export interface Observed {
  /** How the run ended, with the conditions and the requeue that it asked for. */
  outcome: Outcome;
  /** The resource afterwards, with the status that the handler set. */
  object: KubeObject;
  /** All else that is in the cluster afterwards. */
  objects: KubeObject[];
  /** The first of `objects` with this kind, and this name if one is given. */
  find(kind: string, name?: string): KubeObject | undefined;
  /** The Kubernetes Events that the handler recorded. */
  events: RunEvent[];
  /** The lines that it wrote with `log`. */
  logs: { level: Level; message: string; fields?: LogFields }[];
}

const EXAMPLE = {
  apiVersion: "example.com/v1",
  kind: "Example",
  metadata: { name: "example", namespace: "default", uid: "example-uid", resourceVersion: "1", generation: 1 },
};

/**
 * Runs a handler once, on objects in memory. The spec is checked, errors are described and objects are pruned by the
 * same code as in an operator. It resolves also when the handler throws: look at `outcome`.
 *
 * Objects in memory are neither validated nor defaulted, and take only merge patches. What needs a real API server,
 * such as `kubeconfig()`, fails and says so. Secrets are not masked.
 *
 * @example
 * const first = await runHandler(store, { spec: { shelves: ["tea", "jam"] } });
 * const second = await runHandler(store, { ...first, spec: { shelves: ["tea"] } });
 * expect(second.outcome.ok).toBe(true);
 * expect(second.find("ConfigMap", "example-jam")).toBeUndefined();
 */
export async function runHandler<Spec>(handler: Handler<Spec>, given: Given = {}): Promise<Observed> {
  const { vars = {}, finalizing = false, reasons = [{ type: finalizing ? "deleting" : "created" }] } = given;
  const object = structuredClone(applyMergePatch(EXAMPLE, given.object ?? {})) as KubeObject;
  if (given.spec !== undefined) object.spec = given.spec;
  const client = new FakeClient(object, given.objects ?? []);
  const events: Observed["events"] = [];
  const logs: Observed["logs"] = [];
  const at = (level: Level) => (message: string, fields?: LogFields) => void logs.push({ level, message, fields });
  const log: Logger = { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error"), child: () => log };

  const runner = new HandlerRunner(createInlineExecutor(handler, silentLogger, TIME_LIMITS), { vars });
  const outcome = await runner.run({
    ...{ object, finalizing, reasons, log, client },
    signal: given.signal ?? new AbortController().signal,
    kubeconfig: client.kubeconfig,
    event: (event) => void events.push(event),
    stepStarted() {},
    step() {},
    mask: (text) => text,
    watchedVersion: () => undefined,
  });
  await runner.close();

  const own = idOf(refOf(object));
  const after = applyMergePatch(client.objects.get(own) ?? object, { status: outcome.status }) as KubeObject;
  client.objects.delete(own);
  const objects = [...client.objects.values()];
  const find = (kind: string, name?: string) =>
    objects.find((candidate) => candidate.kind === kind && (name === undefined || candidate.metadata.name === name));
  return { outcome, object: after, objects, find, events, logs };
}
