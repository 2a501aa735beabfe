import type { Reason } from "../model/contract.ts";
import type { IgnoredEvents } from "../model/explanation.ts";

export type IgnoredEvent = Pick<IgnoredEvents, "cause" | "object" | "paths">;

/** Hears what events mean for the resource with `key`, which may not exist. */
export interface ReasonListener {
  reason(key: string, reason: Reason, debounce?: number): void;
  ignored(key: string, event: IgnoredEvent): void;
}
