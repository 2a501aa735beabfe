import type { Watch } from "@coxswain/watches";
import type { InformerHost } from "../kube/informer.ts";
import { InformerSet } from "../kube/informer-set.ts";
import { groupKindOf, type KubeObject, typeOf } from "../kube/objects.ts";
import type { Reason } from "../model/contract.ts";
import { WriteLog } from "../model/write-log.ts";
import { Dependents } from "../triggers/dependents.ts";
import type { IgnoredEvent, ReasonListener } from "../triggers/listener.ts";
import { reasonsIn } from "../triggers/resource-change.ts";
import { Triggers } from "../triggers/triggers.ts";
import { type Resource, Resources } from "./resources.ts";

export interface ResourceEvents {
  /** It was there at the operator's start. */
  found(resource: Resource): void;
  reason(resource: Resource, reason: Reason, debounce?: number): void;
  ignored(resource: Resource, event: IgnoredEvent): void;
  /** Something about it changed, be that a reason or not. */
  touched(resource: Resource): void;
  removed(resource: Resource): void;
}

/** All informers of one watch: its resources, their dependents and its triggers. It turns their events into reasons. */
export class EventSources {
  readonly writes = new WriteLog();
  readonly resources: Resources;
  readonly dependents: Dependents;
  readonly triggers: Triggers;
  /** Resolves once runs can start without missing an event. */
  readonly ready: Promise<unknown>;
  readonly #informers: InformerSet<KubeObject>;
  #namespaced = true;

  constructor(
    private readonly watch: Watch,
    host: InformerHost & { namespaces: readonly string[]; shards: number },
    private readonly events: ResourceEvents,
  ) {
    const { writes } = this;
    const { namespaces } = host;
    const listener: ReasonListener = {
      reason: (key, reason, debounce) => this.#about(key, (resource) => events.reason(resource, reason, debounce)),
      ignored: (key, event) => this.#about(key, (resource) => events.ignored(resource, event)),
    };
    this.resources = new Resources(watch, host.shards, {
      added: (resource, existed) => this.#added(resource, existed),
      updated: (resource, before, after) => this.#updated(resource, before, after),
      removed: (resource) => {
        this.triggers.setResource(resource.key, undefined);
        events.removed(resource);
      },
    });
    const ownersAreNamespaced = () => this.#namespaced;
    this.dependents = new Dependents({ ...host, watch, ownersAreNamespaced, writes, listener });
    this.triggers = new Triggers(watch, host, namespaces, {
      writes,
      listener,
      rerunOnOwnWrites: watch.rerunOnOwnWrites,
      ownersOf: (object) => this.dependents.index.ownersOf(object),
      touched: (key) => this.#about(key, () => {}),
    });
    // An object that has left the selector with the finalizer on it must still be seen when it is deleted.
    const labelSelector = watch.finalizer ? undefined : watch.selector;
    const query = { ...typeOf(watch), labelSelector, bodies: "always" } as const;
    this.#informers = new InformerSet(host, query, namespaces, this.resources);
    this.ready = Promise.all([this.#informers.settled, this.triggers.ready]);
  }

  problems(): string[] {
    return [...this.#informers.problems(), ...this.triggers.problems()];
  }

  stop(): void {
    this.#informers.stop();
    this.triggers.stop();
    this.dependents.stop();
  }

  #about(key: string, tell: (resource: Resource) => void): void {
    const resource = this.resources.get(key);
    if (!resource) return;
    tell(resource);
    this.events.touched(resource);
  }

  #added(resource: Resource, existed: boolean): void {
    const { namespace, deletionTimestamp } = resource.object.metadata;
    this.#namespaced = namespace !== undefined;
    this.triggers.setResource(resource.key, resource.object);
    if (existed) this.events.found(resource);
    else this.events.reason(resource, { type: deletionTimestamp ? "deleting" : "created" });
  }

  #updated(resource: Resource, before: KubeObject, after: KubeObject): void {
    const reasons = reasonsIn(this.watch, before, after);
    this.triggers.setResource(resource.key, resource.object);
    // A run that edits its own spec runs again, or its conditions would describe a generation that is past.
    const mayBeEcho = before.metadata.generation === after.metadata.generation && !this.watch.rerunOnOwnWrites;
    for (const reason of reasons) {
      if (mayBeEcho && reason.type === "changed") void this.#unlessEcho(resource, before, after, reason);
      else this.events.reason(resource, reason);
    }
    const marks = ({ metadata }: KubeObject) => JSON.stringify([metadata.labels, metadata.annotations]);
    if (reasons.length === 0 && marks(before) !== marks(after))
      this.events.ignored(resource, { cause: "metadata-only" });
    this.events.touched(resource);
  }

  async #unlessEcho(resource: Resource, before: KubeObject, after: KubeObject, reason: Reason): Promise<void> {
    const { key, uid } = resource;
    const responses = this.writes.responses(groupKindOf(after), key);
    if (responses) await responses;
    if (resource.gone) return;
    const author = this.writes.authorOf(uid, before.metadata.resourceVersion, after.metadata.resourceVersion);
    if (author === key) this.events.ignored(resource, { cause: "own-write", paths: reason.paths });
    else this.events.reason(resource, reason);
  }
}
