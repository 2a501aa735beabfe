import type { Invocation, REQUESTS, Result, Traits } from "../invoke/invocation.ts";

/** Copying an error to another thread keeps neither its name nor its fields. */
export interface ErrorData {
  name: string;
  message: string;
  code?: unknown;
  reason?: unknown;
}

export type ToThread =
  | { type: "run"; run: number; invocation: Invocation }
  | { type: "cancel"; run: number; error: ErrorData }
  | { type: "response"; request: number; value?: unknown; error?: ErrorData }
  | { type: "ping" };

export type FromThread =
  | { type: "loaded"; traits: Traits }
  | { type: "unloadable"; message: string }
  | { type: "request"; run: number; request: number; effect: (typeof REQUESTS)[number]; args: unknown[] }
  | { type: "notice"; run: number; effect: "log" | "event"; args: unknown[] }
  | { type: "result"; run: number; result: Result }
  | { type: "stray"; message: string }
  | { type: "pong" };

export function dataOf(error: unknown): ErrorData {
  if (!(error instanceof Error)) return { name: "Error", message: String(error) };
  const { name, message, code, reason } = error as ErrorData;
  return { name, message: message || String(error.cause ?? code ?? name), code, reason };
}

export function errorOf({ message, ...fields }: ErrorData): Error {
  return Object.assign(new Error(message), fields);
}

/** Does what JSON would do to the parts that copying loses or refuses: `toJSON` is called, and functions are dropped. */
export function sendable(value: unknown, parents: unknown[] = []): unknown {
  if (typeof value === "function" || typeof value === "symbol") return undefined;
  if (typeof value !== "object" || value === null) return value;
  if (parents.includes(value)) return "[circular]";
  if (value instanceof Error) return { ...dataOf(value), stack: value.stack };
  if ("toJSON" in value && typeof value.toJSON === "function") return value.toJSON();
  const path = [...parents, value];
  if (Array.isArray(value)) return value.map((item) => sendable(item, path));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, sendable(item, path)]));
}
