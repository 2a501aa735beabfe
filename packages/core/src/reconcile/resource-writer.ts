import { isApiError } from "../kube/api-error.ts";
import type { Client } from "../kube/client.ts";
import { pathOf } from "../kube/discovery.ts";
import { wouldChange } from "../kube/merge-patch.ts";
import { groupKindOf, type KubeObject, type ObjectRef, refOf, type TypeRef } from "../kube/objects.ts";
import type { Logger } from "../support/logger.ts";
import { backoff, pause } from "../support/time.ts";
import type { Resource, Resources } from "./resources.ts";

export interface ResourceWriterOptions {
  type: TypeRef;
  client: Client;
  log: Logger;
  resources: Resources;
  mayWrite(resource: Resource): boolean;
  /** Aborts when writes should be tried no more. */
  closing: AbortSignal;
}

const RETRY = { initial: 10, max: 2000 };
const MOST_ATTEMPTS = 12;
const RECHECK_SUBRESOURCE = 10_000;

/**
 * Writes the status and finalizers of resources. Both hold lists that others write too, so each patch is made from the
 * newest state and pinned to it; after a conflict or a passing fault it is made again.
 */
export class ResourceWriter {
  #lackedStatusAt: number | undefined;

  constructor(private readonly options: ResourceWriterOptions) {}

  /** Sends nothing when the patch would change nothing. */
  async status(resource: Resource, patchFor: (object: KubeObject) => Record<string, unknown>): Promise<void> {
    const build = (object: KubeObject) => {
      const status = patchFor(object);
      return wouldChange(object.status ?? {}, status) ? { status } : undefined;
    };
    if (build(resource.object) && (await this.#hasStatus())) await this.#patch(resource, build, "status");
  }

  addFinalizer(resource: Resource, name: string): Promise<void> {
    return this.#patch(resource, ({ metadata: { finalizers = [], deletionTimestamp } }) =>
      finalizers.includes(name) || deletionTimestamp ? undefined : { metadata: { finalizers: [...finalizers, name] } },
    );
  }

  removeFinalizer(resource: Resource, name: string): Promise<void> {
    return this.#patch(resource, ({ metadata: { finalizers = [] } }) =>
      finalizers.includes(name)
        ? { metadata: { finalizers: finalizers.filter((other) => other !== name) } }
        : undefined,
    );
  }

  async #patch(
    resource: Resource,
    build: (object: KubeObject) => { metadata?: object; status?: object } | undefined,
    subresource?: string,
  ): Promise<void> {
    const { client, resources, mayWrite, closing } = this.options;
    const ref = refOf(resource.object);
    let object: KubeObject | undefined = resource.object;
    for (let attempt = 1; !resource.gone; attempt++) {
      try {
        object ??= await this.#read(ref);
        if (object?.metadata.uid !== resource.uid) {
          // It stays in the cache until the watch says so too, or a late event would bring it back as new.
          resource.gone = true;
          return;
        }
        resources.refresh(object);
        const patch = build(object);
        if (!patch) return;
        if (!mayWrite(resource)) throw new Error("this replica no longer leads");
        const metadata = { ...patch.metadata, resourceVersion: object.metadata.resourceVersion };
        return resources.refresh(await client.patch(ref, { ...patch, metadata }, { subresource }));
      } catch (error) {
        const isFinal = isApiError(error) && error.code < 500 && ![401, 404, 409, 429].includes(error.code);
        if (isFinal || attempt === MOST_ATTEMPTS || closing.aborted || !mayWrite(resource)) throw error;
        // The look that follows tells a deleted object from a status subresource that was taken away.
        if (isApiError(error, 404)) client.discovery.forget(ref.apiVersion);
        if (attempt > 1) await pause(backoff(attempt, RETRY), closing);
        object = undefined;
      }
    }
  }

  /** Undefined only when the server says that this very object is missing, and not its kind or path. */
  async #read(ref: ObjectRef): Promise<KubeObject | undefined> {
    const { client } = this.options;
    const path = pathOf(await client.discovery.byKind(ref), ref.namespace, ref.name);
    return client.request<KubeObject>({ method: "GET", path }).catch((error) => {
      if (isApiError(error, 404) && error.message.includes(`"${ref.name}" not found`)) return undefined;
      throw error;
    });
  }

  async #hasStatus(): Promise<boolean> {
    const { client, type, log } = this.options;
    const lackedAt = this.#lackedStatusAt;
    if (lackedAt !== undefined) {
      if (Date.now() - lackedAt < RECHECK_SUBRESOURCE) return false;
      client.discovery.forget(type.apiVersion);
    }
    const { hasStatus } = await client.discovery.byKind(type);
    if (!hasStatus && this.#lackedStatusAt === undefined) {
      const remedy = "Give its CRD `subresources: {status: {}}`, or the watch `manageStatus: false`";
      log.warn(`${groupKindOf(type)} has no status subresource, so it runs without conditions. ${remedy}`);
    }
    this.#lackedStatusAt = hasStatus ? undefined : Date.now();
    return hasStatus;
  }
}
