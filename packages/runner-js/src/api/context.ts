import type {
  ApplyOptions,
  DeleteOptions,
  KubeObject,
  Logger,
  Metadata,
  ObjectRef,
  PatchOptions,
  Reason,
  RunEvent,
} from "@coxswain/core";
import type { LabelSelector } from "@coxswain/watches";
import type { Fields } from "./kinds.ts";

type Typed<ApiVersion, Kind> = { apiVersion: ApiVersion; kind: Kind };
type Named<ApiVersion, Kind> = Typed<ApiVersion, Kind> & { name: string; namespace?: string };
type Sent<ApiVersion extends string, Kind extends string> = Typed<ApiVersion, Kind> & NoInfer<Fields<ApiVersion, Kind>>;
type Stored<ApiVersion extends string, Kind extends string> = Typed<ApiVersion, Kind> & { metadata: Metadata } & Fields<
    ApiVersion,
    Kind
  >;

export interface Applied extends ObjectRef {
  uid: string;
}

export interface ListOptions {
  namespace?: string;
  allNamespaces?: boolean;
  labelSelector?: LabelSelector;
  fieldSelector?: string;
}

/** What a handler is given. The functions can be destructured, and default to the resource's namespace. */
export interface Context<Spec = unknown> {
  /** The resource's spec, as the handler's schema gives it. */
  spec: Spec;
  object: KubeObject;
  name: string;
  /** Undefined for a cluster-scoped resource. */
  namespace: string | undefined;
  /** The watch's `vars`; when finalizing, the finalizer's over them. */
  vars: Record<string, unknown>;
  reasons: readonly Reason[];
  log: Logger;
  /** Aborts on a timeout, at shutdown and when leadership is lost. */
  signal: AbortSignal;

  /** Server-side apply. The object is named like the resource unless it has a name, and is owned if this creates it. */
  apply<A extends string, K extends string>(
    manifest: Sent<A, K>,
    options?: ApplyOptions,
  ): Promise<Applied & Typed<A, K>>;
  /** For `generateName`, and for what must not exist yet. */
  create<A extends string, K extends string>(manifest: Sent<A, K>): Promise<Stored<A, K>>;
  /** Resolves to undefined when there is no such object. */
  get<A extends string, K extends string>(ref: Named<A, K>): Promise<Stored<A, K> | undefined>;
  list<A extends string, K extends string>(query: Typed<A, K> & ListOptions): Promise<Stored<A, K>[]>;
  /** A JSON merge patch, unless the options say otherwise. */
  patch<A extends string, K extends string>(
    ref: Named<A, K>,
    patch: object,
    options?: PatchOptions,
  ): Promise<Stored<A, K>>;
  /** Resolves to false when there was nothing to delete. */
  delete(ref: ObjectRef, options?: DeleteOptions): Promise<boolean>;
  /** The path of a kubeconfig that gives a subprocess this run's access. */
  kubeconfig(): Promise<string>;

  /** Merges fields into the resource's status when the run ends, however it ends. `null` removes a field. */
  status(fields: Record<string, unknown>): void;
  /** Sets a condition when the run ends, however it ends. */
  condition(type: string, status: boolean | "Unknown", details?: { reason?: string; message?: string }): void;
  /** Records a Kubernetes Event on the resource. */
  event(type: RunEvent["type"], reason: string, message: string): void;
  /** Asks for another run after this one succeeds: milliseconds, or a duration such as `30s`. The shortest wins. */
  requeueAfter(delay: number | string): void;
}
