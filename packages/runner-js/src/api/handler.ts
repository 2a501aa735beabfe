import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Context } from "./context.ts";

/**
 * The code that reconciles one kind: the default export of the file that a watch's `handler` names.
 *
 * - It is never called twice at once for one resource. Calls for different resources overlap.
 * - A change by somebody else, of the resource or of what it owns, is followed by a call. Its own writes are not.
 * - A call that throws is retried with backoff, unless it throws `PermanentError`. Any call may be repeated, so it
 *   must be safe to repeat.
 * - Its file may be loaded again at any time, so a module's variables can hold only caches.
 */
export interface Handler<Spec = unknown> {
  /** Any Standard Schema, such as zod's, Valibot's or ArkType's. A spec that does not fit fails permanently. */
  spec?: StandardSchemaV1<unknown, Spec>;
  /** Deletes what an earlier run applied and this one did not, after a success that asks for no requeue. */
  prune?: boolean;
  /** Brings the cluster in line with the resource. A promise is awaited, and its value is ignored. */
  reconcile(context: Context<Spec>): unknown;
  /**
   * Called when the resource is being deleted, until it succeeds without asking for a requeue. It needs a `finalizer`
   * on the watch. A spec that does not fit is undefined here, so that it cannot block deletion.
   */
  finalize?(context: Context<Spec | undefined>): unknown;
}

/**
 * Gives a handler's functions the type of its `spec`, and returns the handler unchanged. See `Handler` for when they
 * are called.
 *
 * @example
 * export default defineHandler({
 *   spec: z.object({ currency: z.string().default("EUR") }),
 *   async reconcile({ spec, apply, condition }) {
 *     await apply({ apiVersion: "v1", kind: "ConfigMap", data: { currency: spec.currency } });
 *     condition("Open", true);
 *   },
 * });
 */
export function defineHandler<Spec = Record<string, unknown>>(handler: Handler<Spec>): Handler<Spec> {
  return handler;
}
