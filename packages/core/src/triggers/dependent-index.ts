import type { FieldPath, Watch } from "@coxswain/watches";
import { groupKindOf, groupOf, idOf, type KubeObject, type ObjectRef, type TypeRef, typeOf } from "../kube/objects.ts";
import { type Owner, ownersOf } from "../model/owners.ts";
import type { WriteLog } from "../model/write-log.ts";
import { MultiMap } from "../support/collections.ts";
import { describeChange } from "./describe-change.ts";
import { isStatus, isUnder } from "./fields.ts";
import type { IgnoredEvent, ReasonListener } from "./listener.ts";
import { type Change, type Tracked, Tracker } from "./tracker.ts";

/** The dependents of one watch's resources, of all kinds, and the rule for which of their changes are reasons. */
export class DependentIndex {
  readonly #byId = new Map<string, Tracked>();
  readonly #byOwner = new MultiMap<Tracked>();

  constructor(
    private readonly watch: Watch,
    private readonly writes: WriteLog,
    private readonly listener: ReasonListener,
  ) {}

  get(ref: ObjectRef): Tracked | undefined {
    return this.#byId.get(idOf(ref));
  }

  ownersOf(object: KubeObject): Owner[] {
    return ownersOf(object, typeOf(this.watch));
  }

  /** Differs once a dependent of the resource has changed, come or gone. */
  stateOf(key: string): string {
    return Array.from(this.#byOwner.get(key), ({ uid, stamp }) => uid + stamp)
      .sort()
      .join();
  }

  track(type: TypeRef): Tracker {
    const ignoredPaths = this.watch.ignoreChanges
      .filter(({ group, kind }) => kind === type.kind && group === groupOf(type.apiVersion))
      .flatMap(({ paths }) => paths);
    return new Tracker({
      groupKind: groupKindOf(type),
      writes: this.writes,
      ownedOnly: true,
      ownersOf: (object) => this.ownersOf(object),
      onIndex: (before, after) => this.#index(before, after),
      onChange: (change) => this.#judge(change, ignoredPaths),
    });
  }

  #index(before: Tracked | undefined, after: Tracked | undefined): void {
    if (before && this.get(before.ref) === before) this.#byId.delete(idOf(before.ref));
    if (before) for (const { key } of before.owners) this.#byOwner.delete(key, before);
    if (!after) return;
    this.#byId.set(idOf(after.ref), after);
    for (const { key } of after.owners) this.#byOwner.add(key, after);
  }

  #judge({ event, before, paths, managers, author }: Change, ignoredPaths: FieldPath[]): void {
    if (!before) return;
    const object = before.ref;
    const content = paths?.filter((path) => !isStatus(path));
    const relevant = content?.filter((path) => !isUnder(path, ignoredPaths));
    for (const { key } of before.owners) {
      const ignore = (cause: IgnoredEvent["cause"]) =>
        this.listener.ignored(key, { cause, object, ...describeChange(content ?? []) });
      if (author === key && !this.watch.rerunOnOwnWrites) ignore("own-write");
      else if (content?.length === 0) ignore("status-only");
      else if (relevant?.length === 0) ignore("ignored-path");
      else this.listener.reason(key, { type: "dependent", object, event, ...describeChange(relevant ?? [], managers) });
    }
  }
}
