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
import type { Handler } from "../api/handler.ts";
import { identityOf } from "../cluster/run-effects.ts";
import { HandlerRunner } from "../handler-runner.ts";
import { inlineExecutor } from "../invoke/inline-executor.ts";
import type { Level } from "../invoke/invocation.ts";
import { merge } from "../invoke/merge.ts";
import { PATIENCE } from "../invoke/patience.ts";
import { FakeClient } from "./fake-client.ts";

export interface Given {
  /** The resource, or a part of it. By default it is `example` in the namespace `default`. */
  object?: Partial<Manifest>;
  /** Replaces the resource's spec. */
  spec?: unknown;
  /** What is in the cluster already. */
  objects?: Manifest[];
  vars?: Record<string, unknown>;
  reasons?: Reason[];
  finalizing?: boolean;
  signal?: AbortSignal;
}

/** It can be spread into the next `Given`, to go on where this run ended. */
export interface Observed {
  outcome: Outcome;
  /** The resource afterwards, with the status that the handler set. */
  object: KubeObject;
  /** All else that is in the cluster afterwards. */
  objects: KubeObject[];
  find(kind: string, name?: string): KubeObject | undefined;
  events: RunEvent[];
  logs: { level: Level; message: string; fields?: LogFields }[];
}

const EXAMPLE = {
  apiVersion: "example.com/v1",
  kind: "Example",
  metadata: { name: "example", namespace: "default", uid: "example-uid", resourceVersion: "1", generation: 1 },
};

/** Runs a handler once, on objects in memory. */
export async function runHandler<Spec>(handler: Handler<Spec>, given: Given = {}): Promise<Observed> {
  const { vars = {}, finalizing = false, reasons = [{ type: finalizing ? "deleting" : "created" }] } = given;
  const object = structuredClone(merge(EXAMPLE, given.object ?? {}, "remove")) as KubeObject;
  if (given.spec !== undefined) object.spec = given.spec;
  const client = new FakeClient(object, given.objects ?? []);
  const events: Observed["events"] = [];
  const logs: Observed["logs"] = [];
  const at = (level: Level) => (message: string, fields?: LogFields) => void logs.push({ level, message, fields });
  const log: Logger = { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error"), child: () => log };

  const runner = new HandlerRunner(inlineExecutor(handler, silentLogger, PATIENCE), { vars });
  const outcome = await runner.run({
    ...{ object, finalizing, reasons, log, client },
    signal: given.signal ?? new AbortController().signal,
    kubeconfig: client.kubeconfig,
    event: (event) => void events.push(event),
    step() {},
    watchedVersion: () => undefined,
  });
  await runner.close();

  const own = identityOf(refOf(object));
  const after = merge(client.objects.get(own) ?? object, { status: outcome.status }, "remove") as KubeObject;
  client.objects.delete(own);
  const objects = [...client.objects.values()];
  const find = (kind: string, name?: string) =>
    objects.find((candidate) => candidate.kind === kind && (name === undefined || candidate.metadata.name === name));
  return { outcome, object: after, objects, find, events, logs };
}
