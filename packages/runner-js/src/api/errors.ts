import type { ApiError } from "@coxswain/core";
import { isApiError as isCoreApiError } from "@coxswain/core/objects";

/**
 * Fails the run without a retry. The resource runs again when there is a new reason, such as a changed spec.
 *
 * @example
 * if (spec.currency === "XXX") throw new PermanentError("XXX is not a currency");
 */
export class PermanentError extends Error {
  override readonly name = "PermanentError";
}

/**
 * Whether the API server refused a call of the context; with `codes`, whether it gave one of them. The error has
 * `code` and `reason`, but none of core's methods, since it may have come from another thread.
 *
 * @example
 * await create(job).catch((error) => {
 *   if (!isApiError(error, 409)) throw error;
 * });
 */
export function isApiError(error: unknown, ...codes: number[]): error is Error & Pick<ApiError, "code" | "reason"> {
  return isCoreApiError(error, ...codes);
}
