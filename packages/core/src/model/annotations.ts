import { parseDuration } from "@coxswain/watches";
import type { KubeObject } from "../kube/objects.ts";

export const RUN_NOW = "coxswain/run-now";
export const RECONCILE_PERIOD = "ansible.sdk.operatorframework.io/reconcile-period";
const PAUSED = "coxswain/paused";

export function isPaused({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[PAUSED]?.toLowerCase() === "true";
}

/** The time between resyncs, where 0 is never. Undefined when the annotation is no duration. */
export function periodOf({ metadata }: KubeObject, fallback: number): number | undefined {
  const text = metadata.annotations?.[RECONCILE_PERIOD];
  return text === undefined ? fallback : parseDuration(text);
}
