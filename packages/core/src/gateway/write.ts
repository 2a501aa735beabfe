import { ApiError } from "../kube/api-error.ts";
import { APPLY_TYPE } from "../kube/client.ts";
import { type ApiResource, pathOf } from "../kube/discovery.ts";
import { stringifyJson } from "../kube/json.ts";
import { groupKindOf, idOf, isRecord, type KubeObject, keyOf, type ObjectRef, refOf } from "../kube/objects.ts";
import type { RequestTarget } from "../kube/request-target.ts";
import { type ApiRequest, readBody } from "../kube/transport.ts";
import { isAmong, markFor, ownersOf, refusesOwner } from "../model/owners.ts";
import type { Additions, Payload } from "./payload/payload.ts";
import { type Inspected, objectsIn } from "./responses.ts";
import type { GatewayScope, KnownObject } from "./scope.ts";

export interface WriteContext {
  scope: GatewayScope;
  owner: KubeObject;
  resource: ApiResource;
  target: RequestTarget;
  /** Sends a request upstream, and reads the answer. */
  exchange(request: ApiRequest): Promise<Inspected>;
  /** Receives the `idOf` each object that this write is proved to have changed. */
  changed: Set<string>;
}

/** `unknown` when RBAC allows the write and not a look. */
type Existing = KnownObject | "absent" | "unknown";

const MOST_PINNED_ATTEMPTS = 4;
const PROVABLE_SUBRESOURCES = [undefined, "status", "scale"];
// No object has this version, and a creation ignores it: with it, an apply can create but cannot adopt.
const CREATE_ONLY = "1";

/**
 * One write of a run. It adds the owner to what is created, and proves which change was the run's own.
 *
 * The version in a response is no proof: a write that changes nothing returns the version of somebody else's change.
 * So an update is pinned to the version before it. If it succeeds with another, it made that one.
 */
export class Write {
  constructor(
    private readonly context: WriteContext,
    private readonly request: ApiRequest,
    private readonly payload: Payload | undefined,
  ) {}

  async send(): Promise<Inspected> {
    const { verb, subresource } = this.context.target;
    if (verb === "delete" || verb === "deletecollection") return this.#delete();
    if (!this.payload || !PROVABLE_SUBRESOURCES.includes(subresource)) return this.context.exchange(this.request);
    return verb === "create" ? this.#attempt("absent") : this.#update();
  }

  get #ref(): ObjectRef {
    const { resource, target } = this.context;
    return {
      apiVersion: resource.apiVersion,
      kind: resource.kind,
      name: target.name ?? "",
      namespace: target.namespace,
    };
  }

  get #isApply(): boolean {
    return this.request.headers?.["content-type"]?.startsWith(APPLY_TYPE) ?? false;
  }

  /** Whether the body is a whole object, which gets an owner if it is new and would lose the one that it has. */
  get #carriesOwner(): boolean {
    const { scope, resource, target } = this.context;
    const isWhole = target.verb !== "patch" || this.#isApply;
    return scope.injectOwner && isWhole && !target.subresource && resource.watchable;
  }

  async #update(): Promise<Inspected> {
    const { scope, resource, target } = this.context;
    const watched = scope.dependents.isWatching(resource, target.namespace);
    const canEcho = watched || scope.watchedKinds.has(groupKindOf(resource));
    const given = this.payload?.metadata.resourceVersion;
    if (!this.#carriesOwner && (given || !canEcho)) return this.#attempt("unknown");

    // What a watch knows may be stale, which the pin reveals.
    const known = scope.dependents.known(this.#ref);
    if (!known && watched && this.#isApply && this.#carriesOwner && !given) {
      const creation = await this.#attempt("absent", CREATE_ONLY);
      if (creation.response.status < 300) return creation;
      creation.response.body.resume();
    }
    let existing = known && (!given || given === known.version) ? known : await this.#lookUp();
    for (let attempt = 1; ; attempt++) {
      const pin =
        given || attempt > MOST_PINNED_ATTEMPTS || typeof existing === "string" ? undefined : existing.version;
      const result = await this.#attempt(existing, pin);
      if (!pin || result.response.status !== 409) return result;
      existing = await this.#lookUp();
      // Then the conflict is about fields, and is the client's to see.
      if (typeof existing !== "string" && existing.version === pin) return result;
      result.response.body.resume();
    }
  }

  async #lookUp(): Promise<Existing> {
    const { scope, owner, resource, target, exchange } = this.context;
    const found = await exchange({ method: "GET", path: pathOf(resource, target.namespace, target.name) });
    const [object] = objectsIn(found, resource);
    if (!object) {
      const { status, body } = found.response;
      const text = (await readBody(body)).toString();
      // Going on after a passing fault could strip the owner from an object that has it.
      if (status >= 500 || status === 429) throw ApiError.fromResponse(status, text);
      return status === 404 ? "absent" : "unknown";
    }
    await scope.dependents.saw(resource, object, "read");
    const owners = ownersOf(object, owner);
    return { version: object.metadata.resourceVersion, owners };
  }

  async #attempt(existing: Existing, pin?: string): Promise<Inspected> {
    const { scope, owner, resource, target, exchange } = this.context;
    const written = this.payload?.metadata ?? {};
    const mayOwn = this.#carriesOwner && !refusesOwner(written);
    const owns = mayOwn && existing !== "unknown" && (existing === "absent" || isAmong(existing.owners, owner));
    const mark = markFor(owner, target.namespace, written);
    const additions: Additions = { ...(owns && mark), ...(pin && { resourceVersion: pin }) };
    const body = owns || pin ? this.payload?.with(additions) : this.request.body;
    // With the watch in place first, nothing can happen to the object unseen.
    if (owns && !target.dryRun) await scope.dependents.watch(resource, target.namespace);
    const result = await scope.writes.during(groupKindOf(resource), keyOf(owner.metadata), async () => {
      const answer = await exchange({ ...this.request, body });
      if (!target.dryRun) await this.#record(answer, pin ?? written.resourceVersion);
      return answer;
    });
    const [object] = target.dryRun ? [] : objectsIn(result, resource);
    if (object && result.response.status !== 201) await scope.dependents.saw(resource, object, "read");
    else if (object && mayOwn && !owns) await this.#markAfterwards(object);
    return result;
  }

  async #record({ response, content }: Inspected, from: string | undefined): Promise<void> {
    const { scope, owner, resource, changed } = this.context;
    if (!isRecord(content?.metadata)) return;
    const object = content as KubeObject;
    const { uid, resourceVersion: to, name } = object.metadata;
    const isCreation = response.status === 201;
    if (uid && to && (isCreation || (from && from !== to))) {
      scope.writes.record({ uid, from: isCreation ? undefined : from, to, author: keyOf(owner.metadata) });
      if (this.context.target.subresource !== "status") changed.add(idOf({ ...this.#ref, name }));
    }
    if (!uid || object.kind !== resource.kind) return;
    if (isCreation) await scope.dependents.saw(resource, object, "created");
    if (uid === owner.metadata.uid && object.apiVersion === owner.apiVersion) scope.wroteOwner(structuredClone(object));
  }

  /** For an object that turned out to be new when that could not be known beforehand. */
  async #markAfterwards(object: KubeObject): Promise<void> {
    const { owner, resource, target } = this.context;
    const { ownerReferences = [], resourceVersion } = object.metadata;
    const mark = markFor(owner, target.namespace, object.metadata);
    const references = mark.ownerReferences && [...ownerReferences, ...mark.ownerReferences];
    const { response } = await this.context.exchange({
      method: "PATCH",
      path: pathOf(resource, target.namespace, target.name),
      headers: { "content-type": "application/merge-patch+json" },
      body: stringifyJson({ metadata: { ...mark, ownerReferences: references, resourceVersion } }),
    });
    response.body.resume();
  }

  #delete(): Promise<Inspected> {
    const { scope, owner, resource, target, exchange, changed } = this.context;
    return scope.writes.during(groupKindOf(resource), keyOf(owner.metadata), async () => {
      const result = await exchange(this.request);
      // A dry run can also be asked for in the body.
      if (target.dryRun || target.subresource || this.request.body?.includes("All")) return result;
      // The answer is what was deleted, or a Status that names it.
      const deleted = objectsIn(result, resource).map((object) => ({ uid: object.metadata.uid, ref: refOf(object) }));
      const { details } = result.content ?? {};
      if (isRecord(details) && typeof details.uid === "string") deleted.push({ uid: details.uid, ref: this.#ref });
      for (const { uid, ref } of deleted) {
        scope.writes.recordDeletion(uid, keyOf(owner.metadata));
        changed.add(idOf(ref));
      }
      return result;
    });
  }
}
