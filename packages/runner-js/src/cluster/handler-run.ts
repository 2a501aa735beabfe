import type { Client, Run, TypeRef } from "@coxswain/core";

/** The part of a run that handlers use, so that objects in memory can stand in for a cluster. */
export type HandlerRun = Pick<
  Run,
  | "object"
  | "finalizing"
  | "reasons"
  | "signal"
  | "log"
  | "kubeconfig"
  | "stepStarted"
  | "step"
  | "event"
  | "mask"
  | "watchedVersion"
> & {
  client: Pick<
    Client,
    "request" | "get" | "list" | "create" | "replace" | "apply" | "patch" | "delete" | "namespace"
  > & {
    discovery: { byKind(type: TypeRef): Promise<TypeRef & { namespaced: boolean }>; forget(apiVersion: string): void };
  };
};
