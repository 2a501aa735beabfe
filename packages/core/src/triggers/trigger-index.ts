import type { Trigger } from "@coxswain/watches";
import { groupKindOf, isSecret, type KubeObject, typeOf } from "../kube/objects.ts";
import type { Owner } from "../model/owners.ts";
import type { WriteLog } from "../model/write-log.ts";
import { MultiMap } from "../support/collections.ts";
import { digest } from "../support/text.ts";
import { describeChange } from "./describe-change.ts";
import { digestsUnder, isStatus, isUnder } from "./fields.ts";
import { type Interest, interestOf, isSelected, termsOf } from "./interest.ts";
import type { IgnoredEvent, ReasonListener } from "./listener.ts";
import { type Change, type Tracked, Tracker } from "./tracker.ts";

export interface TriggerIndexOptions {
  writes: WriteLog;
  ownersOf(object: KubeObject): Owner[];
  rerunOnOwnWrites: boolean;
  listener: ReasonListener;
  /** Called for an event of a sort that the trigger leaves out, since `stateOf` may have changed all the same. */
  touched(key: string): void;
}

/** Matches the objects of one trigger with the resources that they concern. */
export class TriggerIndex {
  readonly tracker: Tracker;
  readonly #interests = new Map<string, Interest>();
  readonly #resources = new MultiMap<string>();
  readonly #objects = new MultiMap<Tracked>();
  /** Resources with the same interest share the work of `stateOf`. */
  readonly #states = new Map<string, string>();

  constructor(
    readonly trigger: Trigger,
    private readonly options: TriggerIndexOptions,
  ) {
    this.tracker = new Tracker({
      groupKind: groupKindOf(typeOf(trigger)),
      writes: options.writes,
      ownersOf: trigger.owned ? options.ownersOf : () => [],
      ownedOnly: trigger.owned,
      keepLabels: trigger.selectorFrom !== undefined,
      statusInDetail: trigger.paths !== undefined,
      onIndex: (before, after) => this.#index(before, after),
      onChange: (change) => this.#judge(change),
    });
  }

  /** Call with each new state of a resource, and with none when it has gone. */
  setResource(key: string, resource: KubeObject | undefined): void {
    for (const term of this.#interests.get(key)?.terms ?? []) this.#resources.delete(term, key);
    this.#interests.delete(key);
    if (!resource) return;
    const interest = interestOf(this.trigger, resource);
    this.#interests.set(key, interest);
    for (const term of interest.terms) this.#resources.add(term, key);
  }

  /** Differs once the objects that concern the resource do. */
  stateOf(key: string): string {
    const interest = this.#interests.get(key) ?? { terms: [] };
    const id = JSON.stringify(interest);
    const state = this.#states.get(id) ?? digest(this.#objectsOf(interest).map(this.#stampOf).sort().join());
    if (!this.trigger.owned && !this.trigger.nameFrom) this.#states.set(id, state);
    return state;
  }

  /** For a first list that came after runs had begun: what it shows may have changed unseen. */
  runConcerned(): void {
    for (const [key, interest] of this.#interests) {
      const [first] = this.#objectsOf(interest);
      if (first) this.options.listener.reason(key, { type: "trigger", object: first.ref });
    }
  }

  #objectsOf(interest: Interest): Tracked[] {
    const candidates = new Set(interest.terms.flatMap((term) => [...this.#objects.get(term)]));
    return [...candidates].filter((object) => isSelected(interest, object));
  }

  readonly #stampOf = ({ uid, stamp, version, fields, ref }: Tracked): string => {
    const { events, paths } = this.trigger;
    if (!events.includes("update")) return uid;
    if (!paths) return uid + stamp;
    return uid + (fields && !isSecret(ref) ? digestsUnder(fields, paths) : version);
  };

  #index(before: Tracked | undefined, after: Tracked | undefined): void {
    this.#states.clear();
    if (before) for (const term of termsOf(this.trigger, before)) this.#objects.delete(term, before);
    if (after) for (const term of termsOf(this.trigger, after)) this.#objects.add(term, after);
  }

  #concernedBy(object: Tracked | undefined): Set<string> {
    if (!object) return new Set();
    const candidates = termsOf(this.trigger, object).flatMap((term) => [...this.#resources.get(term)]);
    return new Set(candidates.filter((key) => isSelected(this.#interests.get(key) ?? { terms: [] }, object)));
  }

  #judge({ before, after, paths, managers, author }: Change): void {
    const { events, paths: wanted, debounce } = this.trigger;
    const { listener, touched, rerunOnOwnWrites } = this.options;
    const object = (after ?? before)?.ref;
    const relevant = paths?.filter((path) => (wanted ? isUnder(path, wanted) : !isStatus(path)));
    const change = describeChange(relevant ?? [], managers);
    const [was, is] = [this.#concernedBy(before), this.#concernedBy(after)];
    for (const key of new Set([...was, ...is])) {
      // To a resource, an object that enters its selection is created, and one that leaves it deleted.
      const event = !was.has(key) ? "create" : is.has(key) ? "update" : "delete";
      const ignore = (cause: IgnoredEvent["cause"]) => listener.ignored(key, { cause, object });
      if (!events.includes(event)) touched(key);
      else if (author === key && !rerunOnOwnWrites) ignore("own-write");
      else if (event === "update" && relevant?.length === 0) ignore(wanted ? "ignored-path" : "status-only");
      else listener.reason(key, { type: "trigger", object, event, ...change }, debounce);
    }
  }
}
