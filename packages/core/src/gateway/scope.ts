import type { ApiResource, Discovery } from "../kube/discovery.ts";
import type { KubeObject, ObjectRef, TypeRef } from "../kube/objects.ts";
import type { Transport } from "../kube/transport.ts";
import type { Owner } from "../model/owners.ts";
import type { WriteLog } from "../model/write-log.ts";

export interface KnownObject {
  version: string;
  owners: Owner[];
}

export interface DependentAccess {
  /** Resolves once the kind is watched, or is known not to be. */
  watch(resource: ApiResource, namespace: string | undefined): Promise<void>;
  isWatching(type: TypeRef, namespace: string | undefined): boolean;
  /** A dependent as its watch last saw it. */
  known(ref: ObjectRef): KnownObject | undefined;
  /** Tells of an object in a response. If it is a dependent, its kind is watched from now on. */
  saw(resource: ApiResource, object: KubeObject, how: "created" | "read"): Promise<void>;
}

/** What the gateway shares among the runs of one watch. */
export interface GatewayScope {
  upstream: Transport;
  discovery: Discovery;
  injectOwner: boolean;
  writes: WriteLog;
  dependents: DependentAccess;
  /** The `groupKindOf` the watch and of its triggers: besides dependents, the kinds in which a write can echo. */
  watchedKinds: ReadonlySet<string>;
  /** Hears of a run's write to its own resource before the watch does. */
  wroteOwner(object: KubeObject): void;
}

/** For a run that nothing follows up. */
export const noDependents: DependentAccess = {
  watch: async () => {},
  isWatching: () => false,
  known: () => undefined,
  saw: async () => {},
};
