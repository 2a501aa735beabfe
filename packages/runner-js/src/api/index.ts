export type { Applied, Context, ListOptions } from "./context.ts";
export { isApiError, PermanentError } from "./errors.ts";
export { defineHandler, type Handler } from "./handler.ts";
export type { Kinds } from "./kinds.ts";
