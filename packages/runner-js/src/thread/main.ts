// The entry of a handler's thread. It keeps core, with its HTTP client, out of its imports.
import { setImmediate } from "node:timers/promises";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import type { Handler } from "../api/handler.ts";
import { describeError } from "../invoke/describe-error.ts";
import { type Effects, type Invocation, REQUESTS, type Result } from "../invoke/invocation.ts";
import { invoke } from "../invoke/invoke.ts";
import { traitsOf } from "../load/check-handler.ts";
import { loadHandler } from "../load/load-handler.ts";
import { dataOf, errorOf, type FromThread, sendable, type ToThread } from "./messages.ts";
import { pass, type Turnstile } from "./turnstile.ts";

type Response = Extract<ToThread, { type: "response" }>;

const { file, turnstile } = workerData as { file: string; turnstile: Turnstile };
const port = parentPort as MessagePort;
const send = (message: FromThread) => port.postMessage(message);
const runs = new Map<number, AbortController>();
const waiting = new Map<number, (response: Response) => void>();
let lastRequest = 0;

function effectsOf(run: number): Effects {
  const effects: Record<string, unknown> = {};
  for (const effect of REQUESTS) {
    effects[effect] = async (...args: unknown[]) => {
      const request = ++lastRequest;
      send({ type: "request", run, request, effect, args: sendable(args) as unknown[] });
      const { value, error } = await new Promise<Response>((resolve) => waiting.set(request, resolve));
      if (error) throw errorOf(error);
      return value;
    };
  }
  for (const effect of ["log", "event"] as const) {
    effects[effect] = (...args: unknown[]) => send({ type: "notice", run, effect, args: sendable(args) as unknown[] });
  }
  return effects as unknown as Effects;
}

async function start(handler: Handler, run: number, invocation: Invocation): Promise<void> {
  const controller = new AbortController();
  runs.set(run, controller);
  // A turn for each run of a batch, so that one which blocks at once leaves the later ones free to go elsewhere.
  await setImmediate();
  if (!pass(turnstile, run)) return;
  const result = await invoke(handler, invocation, effectsOf(run), controller.signal);
  runs.delete(run);
  send({ type: "result", run, result: sendable(result) as Result });
}

function serve(handler: Handler): void {
  const receive = (message: ToThread) => {
    if (message.type === "run") void start(handler, message.run, message.invocation);
    else if (message.type === "cancel") runs.get(message.run)?.abort(errorOf(message.error));
    else if (message.type === "ping") send({ type: "pong" });
    else {
      waiting.get(message.request)?.(message);
      waiting.delete(message.request);
    }
  };
  port.on("message", (messages: ToThread[]) => messages.forEach(receive));
  send({ type: "loaded", traits: traitsOf(handler) });
}

// In a thread, these see only the handler's own errors.
const report = (error: unknown) => send({ type: "stray", message: describeError(error) });
process.on("uncaughtException", report).on("unhandledRejection", report);

loadHandler(file).then(serve, (error) => send({ type: "unloadable", message: dataOf(error).message }));
