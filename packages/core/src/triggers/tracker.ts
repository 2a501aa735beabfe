import type { FieldPath, TriggerEvent } from "@coxswain/watches";
import type { Sink } from "../kube/informer.ts";
import { covers } from "../kube/informer-set.ts";
import { type KubeObject, type ManagedFields, type ObjectRef, refOf } from "../kube/objects.ts";
import type { Owner } from "../model/owners.ts";
import type { WriteLog } from "../model/write-log.ts";
import { stampOf } from "./bookkeeping.ts";
import { changedPaths, type Fields, fieldsOf } from "./fields.ts";

/** All that is kept of a dependent or trigger object. */
export interface Tracked {
  ref: ObjectRef;
  uid: string;
  version: string;
  stamp: string;
  terminating: boolean;
  owners: Owner[];
  labels?: Record<string, string>;
  /** Undefined until its body has been seen. */
  fields?: Fields;
}

export interface Change {
  event: TriggerEvent;
  before?: Tracked;
  /** Undefined after a deletion. */
  after?: Tracked;
  /** Undefined when something changed, and it is not known what. */
  paths?: FieldPath[];
  managers?: ManagedFields[];
  /** The key of the resource whose run is proved to have made the change. */
  author?: string;
}

export interface TrackerOptions {
  groupKind: string;
  writes: WriteLog;
  ownersOf(object: KubeObject): Owner[];
  /** Keeps nothing of objects without an owner. */
  ownedOnly: boolean;
  keepLabels?: boolean;
  statusInDetail?: boolean;
  /** Called for each difference in what is tracked, the first list included. */
  onIndex(before: Tracked | undefined, after: Tracked | undefined): void;
  onChange(change: Change): void;
}

/** Follows the objects of one kind as digests, and says how each changed and whether a run of ours did it. */
export class Tracker implements Sink<Tracked> {
  readonly #byUid = new Map<string, Tracked>();
  #backlog: Promise<void> | undefined;

  constructor(private readonly options: TrackerOptions) {}

  summarize(object: KubeObject, hasBody: boolean): Tracked | undefined {
    const { ownersOf, ownedOnly, keepLabels, statusInDetail } = this.options;
    const owners = ownersOf(object);
    if (ownedOnly && owners.length === 0) return undefined;
    const { metadata } = object;
    return {
      ref: refOf(object),
      uid: metadata.uid,
      version: metadata.resourceVersion,
      stamp: stampOf(metadata),
      terminating: metadata.deletionTimestamp !== undefined,
      owners,
      labels: keepLabels ? metadata.labels : undefined,
      fields: hasBody ? fieldsOf(object, statusInDetail) : undefined,
    };
  }

  replace(items: Tracked[], { namespace, first }: { namespace?: string; first: boolean }): Promise<void> | undefined {
    return this.#inOrder(() => {
      const listed = new Set(items.map(({ uid }) => uid));
      for (const { uid, ref } of [...this.#byUid.values()]) {
        if (!listed.has(uid) && covers(namespace, ref.namespace)) this.#deleted(uid);
      }
      for (const item of items) {
        if (first && !this.#byUid.has(item.uid)) this.#put(item.uid, item);
        else this.#seen(item, { afterGap: true });
      }
    });
  }

  update(object: KubeObject, hasBody: boolean): void {
    const { uid, resourceVersion, managedFields: managers } = object.metadata;
    const { ownedOnly, ownersOf } = this.options;
    const isKept = !ownedOnly || ownersOf(object).length > 0;
    if (!isKept) return void this.#inOrder(() => this.#disowned(uid, resourceVersion));
    void this.#inOrder(() => {
      // The echo of a creation that is known from its response needs no digests.
      const after = this.#byUid.get(uid)?.version === resourceVersion ? undefined : this.summarize(object, hasBody);
      if (after) this.#seen(after, { managers });
    });
  }

  remove({ metadata: { uid } }: KubeObject): void {
    void this.#inOrder(() => this.#deleted(uid));
  }

  /** Takes in what a run has just created. Should the watch break now, the next list still shows what became of it. */
  created(object: KubeObject): void {
    const tracked = this.#byUid.has(object.metadata.uid) ? undefined : this.summarize(object, true);
    if (tracked) this.#put(tracked.uid, tracked);
  }

  /** Takes the digests of an object known only by its metadata from a run's read of it. */
  read(object: KubeObject): void {
    const tracked = this.#byUid.get(object.metadata.uid);
    if (tracked?.version === object.metadata.resourceVersion) tracked.fields ??= fieldsOf(object);
  }

  #inOrder(step: () => void): Promise<void> | undefined {
    const responses = this.options.writes.responses(this.options.groupKind);
    if (!responses && !this.#backlog) return void step();
    const backlog = Promise.all([this.#backlog, responses]).then(() => {
      if (this.#backlog === backlog) this.#backlog = undefined;
      step();
    });
    this.#backlog = backlog;
    return backlog;
  }

  #seen(after: Tracked, { managers, afterGap }: { managers?: ManagedFields[]; afterGap?: boolean }): void {
    const { writes, onChange } = this.options;
    const { uid } = after;
    const before = this.#byUid.get(uid);
    if (before?.version === after.version) return;
    this.#put(uid, after);
    const deleter = after.terminating ? writes.deleterOf(uid) : undefined;
    const author = deleter ?? writes.authorOf(uid, before?.version, after.version);
    if (!before) onChange({ event: "create", after, author });
    else onChange({ event: "update", before, after, managers, author, paths: compare(before, after, afterGap) });
  }

  #disowned(uid: string, version: string): void {
    const before = this.#put(uid, undefined);
    if (!before) return;
    const author = this.options.writes.authorOf(uid, before.version, version);
    const mark = before.owners.some((owner) => owner.uid) ? "ownerReferences" : "annotations";
    this.options.onChange({ event: "update", before, author, paths: [["metadata", mark]] });
  }

  #deleted(uid: string): void {
    const before = this.#put(uid, undefined);
    if (before) this.options.onChange({ event: "delete", before, author: this.options.writes.deleterOf(uid) });
  }

  #put(uid: string, after: Tracked | undefined): Tracked | undefined {
    const before = this.#byUid.get(uid);
    if (after) this.#byUid.set(uid, after);
    else this.#byUid.delete(uid);
    if (before || after) this.options.onIndex(before, after);
    return before;
  }
}

function compare(before: Tracked, after: Tracked, afterGap = false): FieldPath[] | undefined {
  const paths = before.fields && after.fields ? changedPaths(before.fields, after.fields) : undefined;
  // In a gap an object can change and change back, and a run may have seen it in between.
  if (paths && !(afterGap && paths.length === 0)) return paths;
  return before.stamp === after.stamp ? [] : undefined;
}
