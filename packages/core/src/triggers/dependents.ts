import type { Watch } from "@coxswain/watches";
import type { DependentAccess } from "../gateway/scope.ts";
import type { ApiResource } from "../kube/discovery.ts";
import { Informer, type InformerHost } from "../kube/informer.ts";
import { groupKindOf, type KubeObject, keyOf, type ObjectRef, refOf, type TypeRef, typeOf } from "../kube/objects.ts";
import type { WriteLog } from "../model/write-log.ts";
import { within } from "../support/time.ts";
import { stampOf } from "./bookkeeping.ts";
import { DependentIndex } from "./dependent-index.ts";
import type { ReasonListener } from "./listener.ts";
import type { Tracked, Tracker } from "./tracker.ts";

/** A kind that is watched for dependents, in one namespace or in all. */
export interface DependentScope extends TypeRef {
  namespace?: string;
}

interface KindWatch {
  scope: DependentScope;
  informer: Informer<Tracked>;
  tracker: Tracker;
  ready: Promise<unknown>;
  /** Resources whose runs used the kind before it could be watched, each with one object that it used. */
  unguarded: Map<string, ObjectRef>;
}

export interface DependentsOptions extends InformerHost {
  watch: Watch;
  namespaces: readonly string[];
  ownersAreNamespaced(): boolean;
  writes: WriteLog;
  listener: ReasonListener;
}

const LONGEST_WAIT_FOR_LIST = 10_000;
// Events expire by themselves, which is no drift.
const NEVER_WATCHED = ["Event", "Event.events.k8s.io"];

/** Starts a watch for each kind in which the runs of one watch own something. */
export class Dependents implements DependentAccess {
  readonly index: DependentIndex;
  readonly #watches = new Map<string, KindWatch>();

  constructor(private readonly options: DependentsOptions) {
    const { watch, writes, listener } = options;
    this.index = new DependentIndex(watch, writes, listener);
  }

  async watch(resource: ApiResource, namespace: string | undefined): Promise<void> {
    const scope = this.#scopeOf(resource, namespace);
    if (scope) await this.#start(scope).ready;
  }

  isWatching(type: TypeRef, namespace: string | undefined): boolean {
    const informer = this.#find(type, namespace)?.informer;
    return informer !== undefined && informer.problem === undefined;
  }

  known(ref: ObjectRef): Tracked | undefined {
    return this.index.get(ref);
  }

  async saw(resource: ApiResource, object: KubeObject, how: "created" | "read"): Promise<void> {
    const owners = this.index.ownersOf(object);
    const scope = owners.length > 0 && this.#scopeOf(resource, object.metadata.namespace);
    if (!scope) return;
    const { informer, tracker, ready, unguarded, scope: watched } = this.#start(scope);
    const ref = refOf(object);
    if (!informer.listed.isOpen) {
      // A creation is still in flight here, and the first list waits for those.
      if (how === "read") await ready;
      const listed = this.known(ref);
      const unchanged = listed?.uid === object.metadata.uid && listed.stamp === stampOf(object.metadata);
      for (const { key } of unchanged ? [] : owners) unguarded.set(key, ref);
    }
    if (!informer.listed.isOpen) return;
    this.#runUnguarded(unguarded);
    // Digests of another version of the kind would not compare.
    if (watched.apiVersion === object.apiVersion) tracker[how](object);
  }

  scopes(): DependentScope[] {
    return Array.from(this.#watches.values(), ({ scope }) => scope);
  }

  /** Starts the watches that an earlier process had, as far as the configuration still wants them. */
  async restore(scopes: DependentScope[]): Promise<void> {
    const { discovery } = this.options.client;
    await Promise.allSettled(scopes.map(async (scope) => this.watch(await discovery.byKind(scope), scope.namespace)));
  }

  stop(): void {
    for (const { informer } of this.#watches.values()) informer.stop();
  }

  #scopeOf(resource: ApiResource, namespace: string | undefined): DependentScope | undefined {
    const { watch, namespaces, ownersAreNamespaced } = this.options;
    const { apiVersion, kind } = resource;
    const barred = watch.blacklist.map(typeOf).some((type) => type.kind === kind && type.apiVersion === apiVersion);
    if (!watch.watchDependentResources || !resource.watchable || barred) return undefined;
    if (NEVER_WATCHED.includes(groupKindOf(resource))) return undefined;
    if (!resource.namespaced) {
      return watch.watchClusterScopedResources || !ownersAreNamespaced() ? { apiVersion, kind } : undefined;
    }
    if (namespaces.length === 0) return { apiVersion, kind };
    return namespace && namespaces.includes(namespace) ? { apiVersion, kind, namespace } : undefined;
  }

  #find(type: TypeRef, namespace: string | undefined): KindWatch | undefined {
    const name = groupKindOf(type);
    return this.#watches.get(name) ?? this.#watches.get(keyOf({ name, namespace }));
  }

  #start(scope: DependentScope): KindWatch {
    const running = this.#find(scope, scope.namespace);
    if (running) return running;
    const tracker = this.index.track(scope);
    const informer = new Informer(this.options, { ...scope, bodies: "after-first-list", pageSize: 250 }, tracker);
    const ready = within(LONGEST_WAIT_FOR_LIST, informer.settled.opened);
    const started = { scope, informer, tracker, ready, unguarded: new Map<string, ObjectRef>() };
    void informer.listed.opened.then(() => this.#runUnguarded(started.unguarded));
    this.#watches.set(keyOf({ name: groupKindOf(scope), namespace: scope.namespace }), started);
    return started;
  }

  /** What became of their dependents before the watch began is unknown. In doubt, run. */
  #runUnguarded(unguarded: Map<string, ObjectRef>): void {
    for (const [key, object] of unguarded) this.options.listener.reason(key, { type: "dependent", object });
    unguarded.clear();
  }
}
