import type { ApiError } from "@coxswain/core";

/** Fails the run without a retry. The resource runs again when there is a new reason, such as a changed spec. */
export class PermanentError extends Error {
  override readonly name = "PermanentError";
}

/** Whether the API server refused a call; with `codes`, whether it gave one of them. */
export function isApiError(error: unknown, ...codes: number[]): error is Error & Pick<ApiError, "code" | "reason"> {
  // Core has the same, but importing it would load its HTTP client into each handler's thread.
  return (
    error instanceof Error && error.name === "ApiError" && (!codes.length || codes.includes((error as ApiError).code))
  );
}
