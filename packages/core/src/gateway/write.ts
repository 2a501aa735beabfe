import { ApiError } from "../kube/api-error.ts";
import { APPLY_TYPE } from "../kube/client.ts";
import { type ApiResource, pathOf } from "../kube/discovery.ts";
import { stringifyJson } from "../kube/json.ts";
import { groupKindOf, idOf, isRecord, type KubeObject, keyOf, type ObjectRef, refOf } from "../kube/objects.ts";
import type { RequestTarget } from "../kube/request-target.ts";
import { type ApiRequest, readBody } from "../kube/transport.ts";
import type { ResourceRef } from "../model/events.ts";
import { isOwnedBy, isReleased, marksOf, marksToSend, NO_MARKS, namesOwner } from "../model/owners.ts";
import type { WriteLog } from "../model/write-log.ts";
import type { DyingObjects } from "./dying-objects.ts";
import type { Additions, Payload } from "./payload/payload.ts";
import { readPayload } from "./payload/read-payload.ts";
import { type Inspected, objectsIn } from "./responses.ts";
import type { KnownObject, WatchScope } from "./scope.ts";

/** The run that writes. */
export interface Writer {
  resource: KubeObject;
  author: ResourceRef;
  scope: WatchScope;
  writes: WriteLog;
  injectOwner: boolean;
  ownerKinds: ReadonlySet<string>;
  /** Receives the `idOf` each object that the run is proved to have changed. */
  changed: Set<string>;
  dying: DyingObjects;
  /** Sends a request upstream, and reads the answer. */
  exchange(request: ApiRequest): Promise<Inspected>;
}

export interface WriteRequest {
  request: ApiRequest;
  type: ApiResource;
  target: RequestTarget;
  /** Undefined for a body that cannot be read. */
  payload: Payload | undefined;
}

/** An object is `unknown` or unconfirmed when RBAC allows the write and not a look. */
type Existing = (KnownObject & { isUnconfirmed?: true }) | "absent" | "unknown";

const MOST_PINNED_ATTEMPTS = 4;
const PROVABLE_SUBRESOURCES = [undefined, "status", "scale"];
// No object has this version, and a creation ignores it: with it, an apply can create but cannot adopt.
const CREATE_ONLY = "1";

/**
 * One write of a run. It keeps the object's owners right, and proves which change was the run's own.
 *
 * The version in a response is no proof: a write that changes nothing returns the version of somebody else's change.
 * So an update is pinned to the version before it. If it succeeds with another, it made that one. The same pin makes
 * sure that the marks which are sent along are those that the object has.
 */
export class Write {
  readonly #ref: ObjectRef;
  readonly #isApply: boolean;
  /** Whether the body is a whole object, which gets an owner if it is new and would lose those that it has. */
  readonly #carriesMarks: boolean;

  constructor(
    private readonly writer: Writer,
    private readonly write: WriteRequest,
  ) {
    const { request, type, target, payload } = write;
    const name = target.name ?? payload?.metadata.name ?? "";
    this.#ref = { apiVersion: type.apiVersion, kind: type.kind, name, namespace: target.namespace };
    this.#isApply = request.headers?.["content-type"]?.startsWith(APPLY_TYPE) ?? false;
    const isWhole = target.verb !== "patch" || this.#isApply;
    this.#carriesMarks = writer.injectOwner && isWhole && !target.subresource && type.watchable;
  }

  send(): Promise<Inspected> {
    const { request, target, payload } = this.write;
    if (target.verb === "delete" || target.verb === "deletecollection") return this.#delete();
    if (!payload || !PROVABLE_SUBRESOURCES.includes(target.subresource)) return this.writer.exchange(request);
    return target.verb === "create" ? this.#create() : this.#update();
  }

  async #create(): Promise<Inspected> {
    const { scope, resource, dying } = this.writer;
    const ref = this.#ref;
    const known = scope.known(ref);
    const result = await this.#attempt("absent");
    // The answer does not say which object was in the way, or whether this run has deleted it.
    if (known && result.response.status === 409) {
      const isDependent = namesOwner(known.marks ?? NO_MARKS, ref.namespace, resource);
      dying.add({ ref, uid: known.uid, isDependent }, "written");
    }
    return result;
  }

  async #update(): Promise<Inspected> {
    const { scope } = this.writer;
    const { type, target, payload } = this.write;
    const given = payload?.metadata.resourceVersion;
    if (!this.#carriesMarks && (given || !scope.mayEcho(type))) return this.#attempt("unknown");

    // What an informer knows may be stale, which the pin reveals.
    const known = scope.known(this.#ref);
    const mayCreate = this.#carriesMarks && this.#isApply && !given;
    let existing: Existing;
    if (known && (!given || given === known.version)) existing = known;
    else if (mayCreate && scope.isInformed(type, target.namespace)) existing = "absent";
    else existing = await this.#lookUp(known);

    let guardsCreation = mayCreate;
    for (let attempt = 1; ; attempt++) {
      const pin = given || attempt > MOST_PINNED_ATTEMPTS ? undefined : pinFor(existing, guardsCreation);
      const result = await this.#attempt(existing, pin);
      const { status, body } = result.response;
      if (!pin || status < 300 || (status !== 409 && pin !== CREATE_ONLY)) return result;
      existing = await this.#lookUp(existing);
      // Then the conflict is about fields, and is the client's to see.
      if (typeof existing !== "string" && existing.version === pin && !existing.isUnconfirmed) return result;
      // An extension's server may refuse any version in a creation.
      if (pin === CREATE_ONLY && existing === "absent" && status !== 409) guardsCreation = false;
      body.resume();
    }
  }

  /** Where RBAC allows no look, the marks that were last seen are better than none. */
  async #lookUp(earlier: Existing | undefined): Promise<Existing> {
    const { scope, resource, ownerKinds, exchange } = this.writer;
    const { type, target } = this.write;
    const sentAt = performance.now();
    const found = await exchange({ method: "GET", path: pathOf(type, target.namespace, target.name) });
    const [object] = objectsIn(found, type);
    if (object) {
      await scope.noteRead({ type, object, by: resource, sentAt });
      const { metadata } = object;
      return { uid: metadata.uid, version: metadata.resourceVersion, marks: marksOf(metadata, ownerKinds) };
    }
    const { status, body } = found.response;
    const text = (await readBody(body)).toString();
    // Going on after a passing fault could strip the owner from an object that has it.
    if (status >= 500 || status === 429) throw ApiError.fromResponse(status, text);
    if (status === 404) return "absent";
    const lastSeen = scope.known(this.#ref) ?? earlier;
    return typeof lastSeen === "object" ? { ...lastSeen, isUnconfirmed: true } : "unknown";
  }

  async #attempt(existing: Existing, pin?: string): Promise<Inspected> {
    const { scope, resource, writes, exchange } = this.writer;
    const { request, type, target, payload } = this.write;
    const additions = this.#additionsFor(existing, pin);
    const body = Object.keys(additions).length > 0 ? payload?.with(additions) : request.body;
    if (target.dryRun) return exchange({ ...request, body });

    const owns = this.#owns(existing);
    // With the watch in place first, nothing can happen to the object unseen.
    if (owns) await scope.watchDependents(type, target.namespace);
    const sentAt = performance.now();
    const result = await writes.during(this.#filter, async () => {
      const answer = await exchange({ ...request, body });
      this.#record(answer, pin ?? payload?.metadata.resourceVersion, sentAt);
      return answer;
    });
    const [object] = objectsIn(result, type);
    if (!object) return result;
    if (result.response.status !== 201) await scope.noteRead({ type, object, by: resource, sentAt });
    else if (this.#carriesMarks && !owns) await this.#markAfterwards(object);
    return result;
  }

  #additionsFor(existing: Existing, pin: string | undefined): Additions {
    const { target, payload } = this.write;
    const pinned = pin ? { resourceVersion: pin } : {};
    if (!this.#carriesMarks || existing === "unknown") return pinned;
    const marks = existing === "absent" ? existing : (existing.marks ?? NO_MARKS);
    const sent = marksToSend(this.writer.resource, target.namespace, payload?.metadata ?? {}, marks);
    // An apply ignores the version if the object has gone, and would make a new one for the owners of the old.
    const mustExist = pin && this.#isApply && existing !== "absent" && !this.#isSoleOwner(existing);
    return { ...sent, ...pinned, ...(mustExist && !payload?.metadata.uid && { uid: existing.uid }) };
  }

  #owns(existing: Existing): boolean {
    if (!this.#carriesMarks || existing === "unknown" || isReleased(this.write.payload?.metadata ?? {})) return false;
    return existing === "absent" || namesOwner(existing.marks ?? NO_MARKS, this.#ref.namespace, this.writer.resource);
  }

  #isSoleOwner(existing: KnownObject): boolean {
    const { references, annotated } = existing.marks ?? NO_MARKS;
    return this.#owns(existing) && references.length + (annotated ? 1 : 0) === 1;
  }

  get #filter() {
    const ref = this.#ref;
    return { groupKind: groupKindOf(ref), key: ref.name ? keyOf(ref) : undefined, author: this.writer.author };
  }

  #record({ response, content }: Inspected, from: string | undefined, sentAt: number): void {
    const { scope, resource, author, writes, changed, dying } = this.writer;
    const { type, target } = this.write;
    if (!isRecord(content?.metadata)) return;
    const object = content as KubeObject;
    const { uid, resourceVersion: to, name, deletionTimestamp } = object.metadata;
    const ref = { ...this.#ref, name };
    const isCreation = response.status === 201;
    if (uid && to && (isCreation || (from && from !== to))) {
      writes.record({ uid, from: isCreation ? undefined : from, to, author });
      if (target.subresource !== "status") changed.add(idOf(ref));
    }
    if (!uid || object.kind !== type.kind) return;
    if (isCreation) {
      dying.settle(ref);
      scope.noteCreation({ type, object, by: resource, sentAt });
    } else if (deletionTimestamp && isHeld(object)) {
      dying.add({ ref, uid, isDependent: isOwnedBy(object, resource) }, "written");
    } else if (deletionTimestamp) {
      // The run has taken off the last finalizer, which removes the object.
      dying.settle(ref);
    }
    // A copy, since the run may change the object that it is given.
    if (uid === author.uid && object.apiVersion === author.apiVersion) scope.refresh(structuredClone(object));
  }

  /** For an object that turned out to be new when that could not be known beforehand. */
  async #markAfterwards({ metadata }: KubeObject): Promise<void> {
    const { type, target } = this.write;
    const { annotations, ownerReferences } = marksToSend(this.writer.resource, target.namespace, metadata, "absent");
    if (!annotations && !ownerReferences) return;
    const references = ownerReferences && [...(metadata.ownerReferences ?? []), ...ownerReferences];
    const patch = { annotations, ownerReferences: references, resourceVersion: metadata.resourceVersion };
    const request = {
      method: "PATCH",
      path: pathOf(type, target.namespace, target.name),
      headers: { "content-type": "application/merge-patch+json" },
      body: stringifyJson({ metadata: patch }),
    };
    const marking = { request, type, target: { ...target, verb: "patch" as const }, payload: readPayload(request) };
    (await new Write(this.writer, marking).send()).response.body.resume();
  }

  #delete(): Promise<Inspected> {
    const { author, writes, exchange, changed, dying } = this.writer;
    const { request, type, target } = this.write;
    return writes.during(this.#filter, async () => {
      const result = await exchange(request);
      // A dry run can also be asked for in the body.
      if (target.dryRun || target.subresource || request.body?.includes("All")) return result;
      dying.settle(this.#ref);
      // The answer is what was deleted, or a Status that names it.
      const deleted = objectsIn(result, type).map((object) => ({ uid: object.metadata.uid, ref: refOf(object) }));
      const { details } = result.content ?? {};
      if (isRecord(details) && typeof details.uid === "string") deleted.push({ uid: details.uid, ref: this.#ref });
      for (const { uid, ref } of deleted) {
        writes.recordDeletion(uid, author);
        changed.add(idOf(ref));
        dying.settle(ref);
      }
      return result;
    });
  }
}

function pinFor(existing: Existing, guardsCreation: boolean): string | undefined {
  if (existing === "absent") return guardsCreation ? CREATE_ONLY : undefined;
  return existing === "unknown" || existing.isUnconfirmed ? undefined : existing.version;
}

/** Whether an object that is being deleted stays for now. */
function isHeld({ metadata }: KubeObject): boolean {
  return Boolean(metadata.finalizers?.length || metadata.deletionGracePeriodSeconds);
}
