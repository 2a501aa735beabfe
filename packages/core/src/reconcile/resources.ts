import type { Watch } from "@coxswain/watches";
import type { Entry } from "../checkpoint/format.ts";
import type { Sink } from "../kube/informer.ts";
import { covers } from "../kube/informer-set.ts";
import { isOlder, type KubeObject, keyOf } from "../kube/objects.ts";
import { matchesSelector } from "../kube/selector.ts";
import type { Reason } from "../model/contract.ts";
import { slotOf } from "../support/text.ts";
import type { LoopGuard } from "../triggers/loop-guard.ts";

/** A watched object, and what the operator remembers of it. A namesake with another UID is another resource. */
export interface Resource {
  readonly key: string;
  readonly uid: string;
  readonly shard: number;
  /** The newest state known, without its managed fields. */
  object: KubeObject;
  gone: boolean;
  /** Whether the last run succeeded, in this process or by the checkpoint. */
  succeeded: boolean;
  /** Failed runs in a row. */
  failures: number;
  /** Reasons that wait for the resource to be unpaused, or for this replica to lead. */
  held: Reason[];
  next?: Entry["next"];
  loop?: LoopGuard;
}

export interface ResourceListener {
  /** `existed` when it was there at the operator's start. */
  added(resource: Resource, existed: boolean): void;
  /** `after` still has its managed fields. */
  updated(resource: Resource, before: KubeObject, after: KubeObject): void;
  removed(resource: Resource): void;
}

/** The cache of one watch's resources. */
export class Resources implements Sink<KubeObject> {
  readonly #byKey = new Map<string, Resource>();

  constructor(
    private readonly watch: Watch,
    private readonly shards: number,
    private readonly listener: ResourceListener,
  ) {}

  get(key: string): Resource | undefined {
    return this.#byKey.get(key);
  }

  all(): Resource[] {
    return [...this.#byKey.values()];
  }

  summarize(object: KubeObject): KubeObject | undefined {
    return this.#concerns(object) ? withoutManagedFields(object) : undefined;
  }

  replace(objects: KubeObject[], { namespace, first }: { namespace?: string; first: boolean }): void {
    const listed = new Set(objects.map(({ metadata }) => metadata.uid));
    for (const resource of this.all()) {
      const isMissing = resource.gone || !listed.has(resource.uid);
      if (isMissing && covers(namespace, resource.object.metadata.namespace)) this.#drop(resource);
    }
    // A list wins even over a newer version, since versions start again when etcd is restored.
    for (const object of objects) this.#put(object, first);
  }

  update(object: KubeObject): void {
    const known = this.#find(object);
    if (known && isOlder(object.metadata.resourceVersion, known.object.metadata.resourceVersion)) return;
    if (this.#concerns(object)) this.#put(object, false);
    else if (known) this.#drop(known);
  }

  remove(object: KubeObject): void {
    const known = this.#find(object);
    if (known) this.#drop(known);
  }

  /** Takes the answer to a write or a read, so that the next run does not start from a state that the last one left. */
  refresh(object: KubeObject): void {
    if (this.#find(object) && this.#concerns(object)) this.update(object);
  }

  #concerns({ metadata }: KubeObject): boolean {
    const { selector, finalizer } = this.watch;
    if (!selector || matchesSelector(selector, metadata.labels)) return true;
    return Boolean(finalizer && metadata.deletionTimestamp && metadata.finalizers?.includes(finalizer.name));
  }

  #find({ metadata }: KubeObject): Resource | undefined {
    const resource = this.#byKey.get(keyOf(metadata));
    return resource?.uid === metadata.uid ? resource : undefined;
  }

  #put(object: KubeObject, existed: boolean): void {
    const key = keyOf(object.metadata);
    const known = this.#byKey.get(key);
    if (known?.uid === object.metadata.uid) {
      const before = known.object;
      known.object = withoutManagedFields(object);
      if (before.metadata.resourceVersion !== object.metadata.resourceVersion)
        this.listener.updated(known, before, object);
      return;
    }
    if (known) this.#drop(known);
    const resource: Resource = {
      key,
      uid: object.metadata.uid,
      // By name, so that a resource and its namesake successor never run on two replicas at once.
      shard: slotOf(key, this.shards),
      object: withoutManagedFields(object),
      gone: false,
      succeeded: false,
      failures: 0,
      held: [],
    };
    this.#byKey.set(key, resource);
    this.listener.added(resource, existed);
  }

  #drop(resource: Resource): void {
    resource.gone = true;
    this.#byKey.delete(resource.key);
    this.listener.removed(resource);
  }
}

function withoutManagedFields(object: KubeObject): KubeObject {
  const { managedFields, ...metadata } = object.metadata;
  return managedFields ? { ...object, metadata } : object;
}
