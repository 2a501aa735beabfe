import type { Watch } from "@coxswain/watches";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Registry } from "prom-client";
import type { Client } from "../kube/client.ts";
import type { Environment } from "../kube/kubeconfig.ts";
import type { KubeObject, ObjectRef } from "../kube/objects.ts";
import type { Logger } from "../support/logger.ts";

/** The version of this contract. It changes only when plugins written for the last one would break. */
export const CONTRACT_VERSION = 1;

export interface RunnerPlugin<Options = unknown> {
  contract: typeof CONTRACT_VERSION;
  name: string;
  /** Keys of a watch that imply this runner. */
  selectedBy?: readonly string[];
  /** Checks the watch's options before anything starts. */
  options: StandardSchemaV1<unknown, Options>;
  /** Called once for each watch. Throwing stops the operator's start, with the plugin's name. */
  create(options: Options, host: RunnerHost): Runner | Promise<Runner>;
}

export interface RunnerHost {
  watch: Watch;
  log: Logger;
  env: Environment;
  /** What the watch's relative paths start from. */
  projectDir: string;
  /** The root of all scratch files. A runner makes its own folder under it, when it needs one. */
  scratchDir: string;
  /** Served at `/metrics`; shared by all watches of the operator. */
  metrics: Registry;
}

export interface Runner {
  /** Changes when the code or its options do. Without one, `startup: changed` cannot skip anything. */
  fingerprint?: string;
  /** Whether runs start processes, and so share the container's budget for them. */
  startsProcesses?: boolean;
  /** Does one run. It settles only after the run's work has ended, also when cancelled. Throwing is a failure. */
  run(run: Run): Promise<Outcome>;
  /** Called when a resource is gone and its last run has ended. */
  forget?(resource: ObjectRef): Promise<void> | void;
  close?(): Promise<void> | void;
}

export interface Run {
  /** Unique, and safe as a file name. */
  id: string;
  /** The runner's own copy. */
  object: KubeObject;
  /** The object is being deleted. Its finalizer is removed after a success that asks for no requeue. */
  finalizing: boolean;
  reasons: readonly Reason[];
  /** Aborts on a timeout, at shutdown and when leadership is lost. */
  signal: AbortSignal;
  log: Logger;
  /** Access through the gateway, in the object's namespace by default. It stops working when the run ends. */
  client: Client;
  /** The path of a kubeconfig that gives a subprocess the same access. */
  kubeconfig(): Promise<string>;
  /** Reports that a task begins, for observers. `step` reports its end, and needs no call of this before it. */
  stepStarted(name: string): void;
  /** Reports a finished task, for `coxswain why` and metrics. */
  step(step: Step): void;
  /** Records a Kubernetes Event on the object. */
  event(event: RunEvent): void;
  /** Hides the values of Secrets that this run has seen. `log`, outcomes, steps and events already pass through it. */
  mask(text: string): string;
  /** The version at which a working watch last saw this dependent; a later change by others will start a run. */
  watchedVersion(dependent: ObjectRef): string | undefined;
}

export type ReasonType =
  | "created"
  | "changed"
  | "deleting"
  | "requested"
  | "dependent"
  | "trigger"
  | "startup"
  | "downtime"
  | "resync"
  | "requeue"
  | "retry";

/** Why a run happens. It holds paths, never values. */
export interface Reason {
  type: ReasonType;
  /** The dependent or trigger object. */
  object?: ObjectRef;
  event?: "create" | "update" | "delete";
  paths?: string[];
  /** The field manager that made the change, where it is known. */
  manager?: string;
}

export interface Step {
  name: string;
  /** Milliseconds. */
  duration: number;
  result: "ok" | "changed" | "skipped" | "failed";
}

export interface RunEvent {
  type: "Normal" | "Warning";
  reason: string;
  message: string;
}

export interface ConditionUpdate {
  type: string;
  status: "True" | "False" | "Unknown";
  reason: string;
  message?: string;
}

/** What any outcome may carry. Core writes it all in one patch of the status. */
export interface Report {
  /** A JSON merge patch of `status`. */
  status?: Record<string, unknown>;
  /** The runner's own conditions; core adds the times and `observedGeneration`. */
  conditions?: ConditionUpdate[];
  /** Further fields for the condition that tells how the run ended. */
  details?: Record<string, unknown>;
}

export type Outcome = Report &
  (
    | { ok: true /** Milliseconds. */; requeueAfter?: number }
    | { ok: false; message: string /** No retry until there is a new reason. */; permanent?: boolean }
  );
