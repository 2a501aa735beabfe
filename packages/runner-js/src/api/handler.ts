import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Context } from "./context.ts";

export interface Handler<Spec = unknown> {
  /** Any Standard Schema, such as zod's, Valibot's or ArkType's. A spec that does not fit fails permanently. */
  spec?: StandardSchemaV1<unknown, Spec>;
  /** Deletes what an earlier run applied and this one did not, after a success that asks for no requeue. */
  prune?: boolean;
  reconcile(context: Context<Spec>): unknown;
  /** Needs a `finalizer` on the watch. A spec that does not fit is undefined here, so that it cannot block deletion. */
  finalize?(context: Context<Spec | undefined>): unknown;
}

/** Gives a handler's functions the type of its `spec`. */
export function defineHandler<Spec = Record<string, unknown>>(handler: Handler<Spec>): Handler<Spec> {
  return handler;
}
