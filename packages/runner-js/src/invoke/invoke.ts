import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Handler } from "../api/handler.ts";
import { createContext } from "./create-context.ts";
import { describeError } from "./describe-error.ts";
import type { Cancellation, Effects, Invocation, Result } from "./invocation.ts";

/** Calls a handler once. It resolves only when the handler's requests have ended too. */
export async function invoke(
  handler: Handler,
  invocation: Invocation,
  effects: Effects,
  cancellation: Cancellation,
): Promise<Result> {
  const { context, result, pending } = createContext(invocation, effects, cancellation);
  try {
    const given = invocation.object.spec ?? {};
    const parsed = (await handler.spec?.["~standard"].validate(given)) ?? { value: given };
    // Not a spread, which would make the signal.
    const withSpec = Object.assign(context, { spec: parsed.issues ? undefined : parsed.value });
    if (invocation.finalizing) await handler.finalize?.(withSpec);
    else if (parsed.issues) return { ...result, failure: { message: describeIssues(parsed.issues), permanent: true } };
    else await handler.reconcile(withSpec);
    // Without this, a forgotten `await` would turn a failed request into a success.
    while (pending.size > 0) await Promise.all(pending);
  } catch (error) {
    const permanent = error instanceof Error && error.name === "PermanentError";
    // A permanent error is written for the resource's owner, who has no use for a line of code.
    result.failure = { message: permanent ? error.message : describeError(error), permanent };
    if (!permanent && error instanceof Error) effects.log("debug", "the handler threw", { stack: error.stack });
    await Promise.allSettled(pending);
  }
  return result;
}

function describeIssues(issues: readonly StandardSchemaV1.Issue[]): string {
  const lines = issues.slice(0, 10).map(({ path = [], message }) => {
    const keys = Array.from(path, (segment) => (typeof segment === "object" ? segment.key : segment));
    return `spec${keys.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`)).join("")}: ${message}`;
  });
  return lines.join("; ") + (issues.length > lines.length ? `; and ${issues.length - lines.length} more` : "");
}
