import type { Watch } from "@coxswain/watches";
import { covers, type InformerListener, type ListCollector } from "../kube/informer.ts";
import { groupKindOf, isOlder, type KubeObject, keyOf } from "../kube/objects.ts";
import { matchesSelector } from "../kube/selector.ts";
import { isObservedByOthers } from "../model/conditions.ts";
import type { Reason } from "../model/contract.ts";
import { resourceRefOf } from "../model/events.ts";
import type { WriteLog } from "../model/write-log.ts";
import { reasonsIn } from "./resource-change.ts";
import type { Sink } from "./sink.ts";

/** Keeps the newest state of each resource of one watch, and says which of its changes are reasons. */
export class ResourceSource implements InformerListener {
  readonly #objects = new Map<string, KubeObject>();

  constructor(
    private readonly watch: Watch,
    private readonly writes: WriteLog,
    private readonly sink: Sink,
    private readonly keepsManagedFields = false,
  ) {}

  get(key: string): KubeObject | undefined {
    return this.#objects.get(key);
  }

  beginList({ namespace, first }: { namespace?: string; first: boolean }): ListCollector {
    const listed = new Map<string, KubeObject>();
    return {
      add: (object) => {
        if (this.#isSelected(object)) listed.set(object.metadata.uid, this.#trim(object));
      },
      end: () => {
        for (const [key, { metadata }] of this.#objects) {
          if (!listed.has(metadata.uid) && covers(namespace, metadata.namespace)) this.#drop(key);
        }
        // A list wins even over a newer version, since versions start again when etcd is restored.
        for (const object of listed.values()) this.#put(object, first);
      },
    };
  }

  update(object: KubeObject): void {
    const known = this.#find(object);
    if (known && isOlder(object.metadata.resourceVersion, known.metadata.resourceVersion)) return;
    if (this.#isSelected(object)) this.#put(object, false);
    else this.remove(object);
  }

  remove(object: KubeObject): void {
    if (this.#find(object)) this.#drop(keyOf(object.metadata));
  }

  /**
   * Takes the answer to a write or a read, so that the next run does not start from a state that the last one left. It
   * never removes a resource, since a late event would bring that back as new.
   */
  refresh(object: KubeObject): void {
    if (this.#find(object) && this.#isSelected(object)) this.update(object);
  }

  #isSelected({ metadata }: KubeObject): boolean {
    const { selector, finalizer } = this.watch;
    if (!selector || matchesSelector(selector, metadata.labels)) return true;
    return Boolean(finalizer && metadata.deletionTimestamp && metadata.finalizers?.includes(finalizer.name));
  }

  #find({ metadata }: KubeObject): KubeObject | undefined {
    const known = this.#objects.get(keyOf(metadata));
    return known?.metadata.uid === metadata.uid ? known : undefined;
  }

  #put(whole: KubeObject, existed: boolean): void {
    const key = keyOf(whole.metadata);
    const before = this.#find(whole);
    if (before?.metadata.resourceVersion === whole.metadata.resourceVersion) return;
    if (!before && this.#objects.has(key)) this.#drop(key);
    const object = this.#trim(whole);
    this.#objects.set(key, object);
    if (before) {
      this.sink({ type: "updated", key, object });
      this.#judge(key, before, whole);
      return;
    }
    this.sink({ type: "added", key, object, existed });
    const type = object.metadata.deletionTimestamp ? "deleting" : "created";
    if (!existed) this.sink({ type: "reason", key, reason: { type } });
  }

  /** Managed fields are often most of an object. Core needs them only where they keep it from writing a field. */
  #trim(object: KubeObject): KubeObject {
    const { managedFields, ...metadata } = object.metadata;
    return !managedFields || this.keepsManagedFields || isObservedByOthers(object) ? object : { ...object, metadata };
  }

  #drop(key: string): void {
    this.#objects.delete(key);
    this.sink({ type: "removed", key });
  }

  #judge(key: string, before: KubeObject, after: KubeObject): void {
    const reasons = reasonsIn(this.watch, before, after);
    // A run that edits its own spec runs again, or its conditions would describe a generation that is past.
    const mayBeEcho = before.metadata.generation === after.metadata.generation && !this.watch.rerunOnOwnWrites;
    for (const reason of reasons) {
      if (mayBeEcho && reason.type === "changed") void this.#tellUnlessEcho(key, before, after, reason);
      else this.sink({ type: "reason", key, reason });
    }
    if (reasons.length === 0 && tagsOf(before) !== tagsOf(after)) {
      this.sink({ type: "ignored", key, cause: "metadata-only" });
    }
  }

  async #tellUnlessEcho(key: string, before: KubeObject, after: KubeObject, reason: Reason): Promise<void> {
    const { uid, resourceVersion } = after.metadata;
    const answers = this.writes.inFlight({ groupKind: groupKindOf(after), key, author: resourceRefOf(after) });
    if (answers) await answers;
    if (!this.#find(after)) return;
    const author = this.writes.authorOf(uid, before.metadata.resourceVersion, resourceVersion);
    if (author?.uid === uid) this.sink({ type: "ignored", key, cause: "own-write", paths: reason.paths });
    else this.sink({ type: "reason", key, reason });
  }
}

function tagsOf({ metadata }: KubeObject): string {
  return JSON.stringify([metadata.labels, metadata.annotations]);
}
