import type { Readable } from "node:stream";
import type { V1PodSpec, V1PodStatus } from "@kubernetes/client-node";
import type { KubeObject } from "../../kube/objects.ts";
import type { Logger } from "../../support/logger.ts";

type Json<T> = T extends Date ? string : T extends object ? { [Key in keyof T]: Json<T[Key]> } : T;

/** A pod as the API server returns it. */
export interface Pod extends KubeObject {
  spec: Json<V1PodSpec>;
  status: Json<V1PodStatus>;
}

/** Which pods are meant: a name, a test of the pod, or fields that must all match. */
export type PodSelector =
  string | { name?: string | RegExp; namespace?: string; labels?: Record<string, string> } | ((pod: Pod) => boolean);

/** What a command in a simulated pod gives. By default it prints nothing, and exits with 0. */
export interface ExecResult {
  stdout?: string | Uint8Array;
  stderr?: string | Uint8Array;
  exitCode?: number;
}

/** How simulated pods behave. Durations are in milliseconds. */
export interface PodOptions {
  /** How long after its creation a pod starts, and so is ready; 0 by default. */
  readyAfter?: number;
  /** How long a Job's pod is `Running` before it succeeds; 0 by default. */
  completeAfter?: number;
  /** Starts a pod even if a Secret, ConfigMap or claim that it needs is missing. By default it waits for them. */
  ignoreMissing?: boolean;
  /** A container's log, which is empty by default. An async iterable is streamed, for `kubectl logs --follow`. */
  logs?(pod: Pod, container: string): string | undefined | Promise<string | undefined> | AsyncIterable<string>;
  /**
   * Answers a command. `stdin` is there if the client sends any, and ends when the client closes it. As on a real node,
   * a client of protocol v4, such as Python's, can close only the whole connection.
   */
  exec?(
    pod: Pod,
    container: string,
    command: string[],
    stdin?: Readable,
  ): ExecResult | undefined | Promise<ExecResult | undefined>;
  /** Hears why a pod waits, and of writes that the API server refuses. */
  log?: Logger;
}
