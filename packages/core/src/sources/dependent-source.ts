import type { FieldPath, Watch } from "@coxswain/watches";
import { LRUCache } from "lru-cache";
import type { Sighting } from "../gateway/scope.ts";
import { isApiError } from "../kube/api-error.ts";
import type { ApiResource } from "../kube/discovery.ts";
import {
  groupKindOf,
  groupOf,
  type KubeObject,
  keyOf,
  labelOf,
  type ObjectRef,
  type TypeRef,
  typeOf,
} from "../kube/objects.ts";
import { findServedVersion } from "../kube/served-version.ts";
import { type Marks, marksOf, namesOwner } from "../model/owners.ts";
import { MultiMap } from "../support/collections.ts";
import { pause, within } from "../support/time.ts";
import { DependentKind, LONGEST_WAIT_FOR_LIST } from "./dependent-kind.ts";
import { isUnder } from "./fields.ts";
import type { Informers } from "./informers.ts";
import { Settling } from "./settling.ts";
import type { IsOwnWrite, Sink } from "./sink.ts";
import type { Tracked } from "./tracker.ts";

/** A kind that is watched for dependents, in one namespace or in all. */
export interface DependentScope extends TypeRef {
  namespace?: string;
}

export interface DependentSourceOptions {
  informers: Informers;
  sink: Sink;
  isOwnWrite: IsOwnWrite;
  /** Whether the watch has a resource with this key. */
  exists(key: string): boolean;
  ownersAreNamespaced(): boolean;
}

// Events expire by themselves, which is no drift.
const NEVER_WATCHED = ["Event", "Event.events.k8s.io"];
const DISCOVERY_RETRY = 2000;

/** Decides which kinds one watch follows for dependents: each in which its runs own something. */
export class DependentSource {
  /** By `groupKindOf`, since one version of a kind shows the objects of all. */
  readonly #kinds = new Map<string, DependentKind>();
  readonly #byOwner = new MultiMap<Tracked>();
  /** Undefined unless the watch has `rerunOnStatus: settled`. */
  readonly settling: Settling | undefined;
  readonly #unwatchedNamespaces = new LRUCache<string, true>({ max: 1000 });
  readonly #ownerKind: string;
  readonly #ownerKinds: ReadonlySet<string>;

  constructor(
    private readonly watch: Watch,
    private readonly options: DependentSourceOptions,
  ) {
    this.#ownerKind = groupKindOf(typeOf(watch));
    this.#ownerKinds = new Set([this.#ownerKind]);
    const followed = (key: string) => this.dependentsOf(key).filter(({ ref }) => !this.#ignoresStatus(ref));
    this.settling = watch.rerunOnStatus === "settled" ? new Settling(options.sink, followed) : undefined;
  }

  /** Resolves once the kind is watched, or is known not to be. */
  async watchKind(type: ApiResource, namespace: string | undefined): Promise<void> {
    await this.#follow(type, namespace)?.ready(namespace);
  }

  noteCreation(sighting: Sighting): void {
    const marks = marksOf(sighting.object.metadata, this.#ownerKinds);
    if (marks) this.#followOwned(sighting, marks)?.noteCreation(sighting, this.#isOwn(sighting, marks));
  }

  async noteRead(sighting: Sighting): Promise<void> {
    const { type, object } = sighting;
    const marks = marksOf(object.metadata, this.#ownerKinds);
    if (!marks) return;
    await this.watchKind(type, object.metadata.namespace);
    this.#followOwned(sighting, marks)?.noteRead(sighting, this.#isOwn(sighting, marks));
  }

  watchedVersion(ref: ObjectRef, resource: KubeObject): string | undefined {
    const kind = this.#kinds.get(groupKindOf(ref));
    const known = kind?.isWorkingIn(ref.namespace) ? kind.informer.tracker.get(ref) : undefined;
    return known?.marks && namesOwner(known.marks, ref.namespace, resource) ? known.version : undefined;
  }

  /** All dependents of a resource, or just the one that `ref` names. */
  dependentsOf(key: string, ref?: ObjectRef): Tracked[] {
    const all = this.#byOwner.get(key);
    if (!ref) return [...all];
    const named = this.#kinds.get(groupKindOf(ref))?.informer.tracker.get(ref);
    return named && all.has(named) ? [named] : [];
  }

  /** Differs once a dependent of the resource has changed, come or gone. Checkpoints hold a digest of it. */
  stampOf(key: string): string {
    const countsStatus = this.watch.rerunOnStatus === "any";
    return Array.from(this.#byOwner.get(key), ({ uid, stamp, version }) => uid + (countsStatus ? version : stamp))
      .sort()
      .join();
  }

  /** Whether the resource has a dependent in a kind whose first list has neither come nor been refused. */
  awaitsList(key: string): boolean {
    return [...this.#kinds.values()].some((kind) => kind.awaitsList(key));
  }

  forget(key: string): void {
    for (const kind of this.#kinds.values()) kind.forget(key);
    this.settling?.forget(key);
  }

  scopes(): DependentScope[] {
    return [...this.#kinds.values()].flatMap((each) => {
      const { apiVersion, kind } = each.informer.query;
      return each.namespaces().map((namespace) => ({ apiVersion, kind, namespace }));
    });
  }

  /** Watches what an earlier process watched, as far as the configuration still wants it. */
  async restore(scopes: DependentScope[]): Promise<void> {
    await within(LONGEST_WAIT_FOR_LIST, Promise.all(scopes.map((scope) => this.#restore(scope))));
  }

  async #restore(scope: DependentScope): Promise<void> {
    const { options, stopped } = this.options.informers;
    while (!stopped.aborted) {
      try {
        const type = await findServedVersion(options.client, scope);
        const isEverywhere = type?.namespaced && !scope.namespace && options.namespaces.length > 0;
        const namespaces = isEverywhere ? options.namespaces : [scope.namespace];
        if (type) await Promise.all(namespaces.map((namespace) => this.watchKind(type, namespace)));
        return;
      } catch (error) {
        if (isApiError(error, 403)) return;
        await pause(DISCOVERY_RETRY, stopped);
      }
    }
  }

  #isOwn({ object, by }: Sighting, marks: Marks): boolean {
    return namesOwner(marks, object.metadata.namespace, by) && this.options.exists(keyOf(by.metadata));
  }

  #followOwned(sighting: Sighting, marks: Marks): DependentKind | undefined {
    const { type, object } = sighting;
    const { namespace } = object.metadata;
    const isLost = namespace && !this.#isWatched(namespace) && this.#isWanted(type) && this.#isOwn(sighting, marks);
    if (isLost && !this.#unwatchedNamespaces.has(namespace)) {
      this.#unwatchedNamespaces.set(namespace, true);
      const problem = `The namespace ${namespace} is not watched, so changes to the dependents there start no run`;
      this.options.informers.options.log.warn(`${problem}. Add it to WATCH_NAMESPACE`, { object: labelOf(object) });
    }
    return this.#follow(type, namespace);
  }

  /** Undefined for a kind or a namespace that is not to be watched. */
  #follow(type: ApiResource, namespace: string | undefined): DependentKind | undefined {
    if (!this.#isWanted(type) || (type.namespaced && !this.#isWatched(namespace))) return undefined;
    const { informers, sink } = this.options;
    const kind = this.#kinds.get(groupKindOf(type)) ?? this.#open(type);
    const place = type.namespaced && informers.options.namespaces.length > 0 ? namespace : undefined;
    if (!kind.has(place)) {
      kind.add(place);
      sink({ type: "widened" });
    }
    return kind;
  }

  #isWanted(type: ApiResource): boolean {
    const { watch } = this;
    if (!watch.watchDependentResources || !type.watchable || NEVER_WATCHED.includes(groupKindOf(type))) return false;
    const isBarred = ({ apiVersion, kind }: TypeRef) => kind === type.kind && apiVersion === type.apiVersion;
    if (watch.blacklist.map(typeOf).some(isBarred)) return false;
    return type.namespaced || watch.watchClusterScopedResources || !this.options.ownersAreNamespaced();
  }

  #isWatched(namespace = ""): boolean {
    const { namespaces } = this.options.informers.options;
    return namespaces.length === 0 || namespaces.includes(namespace);
  }

  #ignoredPathsOf({ apiVersion, kind }: TypeRef): FieldPath[] {
    return this.watch.ignoreChanges
      .filter((ignored) => ignored.kind === kind && ignored.group === groupOf(apiVersion))
      .flatMap(({ paths }) => paths);
  }

  #ignoresStatus(type: TypeRef): boolean {
    return isUnder(["status"], this.#ignoredPathsOf(type));
  }

  #open(type: ApiResource): DependentKind {
    const { informers, sink, isOwnWrite } = this.options;
    const informer = informers.share({ apiVersion: type.apiVersion, kind: type.kind });
    const settling = this.#ignoresStatus(type) ? undefined : this.settling;
    const options = {
      ...{ sink, isOwnWrite, settling, ownerKind: this.#ownerKind, byOwner: this.#byOwner },
      ignoredPaths: this.#ignoredPathsOf(type),
      countsStatus: this.watch.rerunOnStatus === "any",
      listsBodies: settling !== undefined && type.hasStatus && this.watch.startup !== "all",
    };
    const opened = new DependentKind(informer, options);
    this.#kinds.set(groupKindOf(informer.query), opened);
    informer.onUnserved.add(() => void this.#moveToServedVersion(opened));
    return opened;
  }

  /** An upgrade of somebody else's CRD can take away the version that is watched, and leave the objects. */
  async #moveToServedVersion(old: DependentKind): Promise<void> {
    const { informers, sink } = this.options;
    const { query } = old.informer;
    const type = await findServedVersion(informers.options.client, query).catch(() => undefined);
    if (!type || type.apiVersion === query.apiVersion || this.#kinds.get(groupKindOf(query)) !== old) return;
    const namespaces = old.namespaces();
    const lost = old.leave();
    this.#kinds.delete(groupKindOf(query));
    informers.release(old.informer);
    await Promise.all(namespaces.map((namespace) => this.watchKind(type, namespace)));
    // What happened between the two watches is unknown. In doubt, run.
    for (const [key, object] of lost) sink({ type: "reason", key, reason: { type: "dependent", object } });
  }
}
