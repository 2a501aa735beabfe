import type { LogFields, Logger } from "@coxswain/core";
import { joinMergePatches } from "@coxswain/core/objects";
import type { Context } from "../api/context.ts";
import { type Cancellation, type Effects, type Invocation, type Level, REQUESTS, type Result } from "./invocation.ts";
import { checkDepth } from "./plain-data.ts";

type Requests = Pick<Context, (typeof REQUESTS)[number]>;

/** A context without its spec, the result that it fills in, and its requests that have not ended. */
export function createContext({ object, reasons, vars }: Invocation, effects: Effects, cancellation: Cancellation) {
  const result: Result = { conditions: [], requeues: [] };
  const pending = new Set<Promise<unknown>>();
  const requests: Record<string, unknown> = {};
  for (const name of REQUESTS) {
    const send = async (args: unknown[]) => {
      if (cancellation.isAborted()) throw cancellation.getSignal().reason;
      return Reflect.apply(effects[name], effects, args);
    };
    const track = async (args: unknown[], onFailure: () => void) => {
      const request = send(args);
      pending.add(request);
      try {
        return await request;
      } catch (error) {
        // The handler alone awaits this function, so a stack that is taken here holds its line.
        const isReason = cancellation.isAborted() && error === cancellation.getSignal().reason;
        if (error instanceof Error && !isReason) Error.captureStackTrace(error);
        onFailure();
        throw error;
      } finally {
        pending.delete(request);
      }
    };
    requests[name] = (...args: unknown[]) => {
      const tracked: Promise<unknown> = track(args, () => effects.onFailedRequest?.(tracked));
      return tracked;
    };
  }

  const context: Omit<Context, "spec"> = {
    object,
    name: object.metadata.name,
    namespace: object.metadata.namespace,
    vars,
    reasons,
    get signal() {
      return cancellation.getSignal();
    },
    log: createLogger(effects),
    ...(requests as Requests),
    status(fields) {
      checkDepth(fields);
      result.status = joinMergePatches(result.status, fields) as Result["status"];
    },
    condition(type, status, { reason, message } = {}) {
      const text = status === "Unknown" ? status : status ? "True" : "False";
      const defaultReason = { True: type, False: `Not${type}`, Unknown: "Unknown" }[text];
      result.conditions = [
        ...result.conditions.filter((other) => other.type !== type),
        { type, status: text, reason: reason ?? defaultReason, message },
      ];
    },
    event: (type, reason, message) => effects.event({ type, reason, message }),
    requeueAfter: (delay) => void result.requeues.push(delay),
  };
  return { context, result, pending };
}

function createLogger(effects: Effects, bound?: LogFields): Logger {
  const at = (level: Level) => (message: string, fields?: LogFields) =>
    effects.log(level, String(message), { ...bound, ...fields });
  const child = (fields: LogFields) => createLogger(effects, { ...bound, ...fields });
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error"), child };
}
