import { Latch } from "../support/latch.ts";
import type { Logger } from "../support/logger.ts";
import { backoff, pause } from "../support/time.ts";
import { ApiError, isApiError, messageOf } from "./api-error.ts";
import { type Client, type ListQuery, searchOf } from "./client.ts";
import { pathOf } from "./discovery.ts";
import { groupKindOf, groupOf, type KubeObject } from "./objects.ts";
import { readBody } from "./transport.ts";
import { WatchDecoder } from "./watch-stream.ts";

/** Receives what an informer sees. The informer itself keeps nothing, so memory is the sink's choice. */
export interface Sink<Item> {
  /** What to keep of a listed object while further pages load; undefined drops it. */
  summarize(object: KubeObject, hasBody: boolean): Item | undefined;
  /** All that exists in `namespace` now. Whatever the sink knew there beyond that has been deleted. */
  replace(items: Item[], list: { namespace?: string; first: boolean }): Promise<void> | void;
  update(object: KubeObject, hasBody: boolean): void;
  remove(object: KubeObject): void;
}

export interface InformerHost {
  client: Client;
  log: Logger;
  /** A watch that is silent for this long is opened again. */
  idleTimeout: number;
}

export interface InformerOptions extends ListQuery {
  /** `after-first-list` makes the start cheap where most objects belong to others. */
  bodies: "always" | "after-first-list" | "never";
  pageSize?: number;
  /** False when the kind is known to have come after the operator's start. */
  kindExisted?: boolean;
}

const METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const METADATA_WATCH = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
const RETRY = { initial: 200, max: 10_000 };
const HEALTHY_WATCH = 1000;

/**
 * Lists, then watches from the list's version, for ever. It lists again only when that version has expired or the
 * kind has gone; any other failure resumes the watch, so no event is lost or repeated.
 */
export class Informer<Item> {
  readonly listed = new Latch();
  /** Opens after the first list, or once the server has refused it. */
  readonly settled = new Latch();
  /** Why events are not arriving; undefined while they are. */
  problem: string | undefined = "the first list has not finished";

  readonly #stopped = new AbortController();
  #version: string | undefined;
  #kindWasMissing: boolean;
  #failures = 0;
  #warned: string | undefined;

  constructor(
    private readonly host: InformerHost,
    private readonly options: InformerOptions,
    private readonly sink: Sink<Item>,
  ) {
    this.#kindWasMissing = options.kindExisted === false;
    void this.#run();
  }

  stop(): void {
    this.#stopped.abort();
    this.settled.open();
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopped;
    while (!signal.aborted) {
      try {
        this.#version ??= await this.#list();
        await this.#watch(this.#version);
      } catch (error) {
        if (!signal.aborted) await this.#recover(error);
      }
      if (this.#failures > 0) await pause(backoff(this.#failures, RETRY), signal);
    }
  }

  async #list(): Promise<string> {
    const { bodies, pageSize: limit, namespace } = this.options;
    const hasBody = bodies === "always" || (bodies === "after-first-list" && this.listed.isOpen);
    const headers = hasBody ? {} : { accept: METADATA_LIST };
    const items: Item[] = [];
    let version = "";
    for await (const page of this.host.client.pages(this.options, { limit, headers, signal: this.#stopped.signal })) {
      items.push(...page.items.flatMap((object) => this.sink.summarize(object, hasBody) ?? []));
      version = page.metadata.resourceVersion;
    }
    // Objects of a kind that did not exist at the start are all new.
    await this.sink.replace(items, { namespace, first: !this.listed.isOpen && !this.#kindWasMissing });
    this.listed.open();
    this.problem = undefined;
    this.settled.open();
    return version;
  }

  async #watch(resourceVersion: string): Promise<void> {
    const { client, idleTimeout } = this.host;
    const { apiVersion, kind, namespace, bodies } = this.options;
    // The server ends the watch well inside the idle timeout, so silence for that long means a dead connection.
    const timeoutSeconds = String(Math.ceil((idleTimeout * (0.5 + Math.random() / 4)) / 1000));
    const search = searchOf(this.options, { watch: "1", allowWatchBookmarks: "true", resourceVersion, timeoutSeconds });
    const path = `${pathOf(await client.discovery.byKind(this.options), namespace)}?${search}`;
    const attempt = new AbortController();
    const stop = () => attempt.abort();
    const idle = setTimeout(() => attempt.abort(new Error("the connection went silent")), idleTimeout);
    const began = performance.now();
    this.#stopped.signal.addEventListener("abort", stop);
    try {
      this.#stopped.signal.throwIfAborted();
      const headers = bodies === "never" ? { accept: METADATA_WATCH } : {};
      const { status, body } = await client.transport({ method: "GET", path, headers, signal: attempt.signal });
      if (status !== 200) throw ApiError.fromResponse(status, (await readBody(body)).toString());
      this.problem = undefined;
      if (this.#warned) this.host.log.info(`Now watching ${groupKindOf(this.options)}`);
      this.#warned = undefined;
      const decoder = new WatchDecoder();
      for await (const chunk of body) {
        idle.refresh();
        for (const { type, object } of decoder.decode(chunk)) {
          Object.assign(object, { apiVersion, kind });
          if (type === "DELETED") this.sink.remove(object);
          else if (type !== "BOOKMARK") this.sink.update(object, bodies !== "never");
          this.#version = object.metadata.resourceVersion;
        }
      }
      // A server that ends each watch at once must not be asked in a tight loop.
      this.#failures++;
    } finally {
      if (performance.now() - began >= HEALTHY_WATCH && !this.problem) this.#failures = 0;
      clearTimeout(idle);
      this.#stopped.signal.removeEventListener("abort", stop);
    }
  }

  async #recover(error: unknown): Promise<void> {
    this.#failures++;
    // 504 is a version that the server has not reached, as after a restore of etcd.
    if (isApiError(error, 404, 410, 504)) this.#version = undefined;
    if (isApiError(error, 410)) return;
    if (isApiError(error, 404)) {
      this.host.client.discovery.forget(this.options.apiVersion);
      this.#kindWasMissing = true;
    }
    const refused = isApiError(error, 403, 404);
    this.problem = await this.#describe(error);
    if (refused) this.settled.open();
    const cause = refused ? String(error.code) : "unreachable";
    // One broken connection is routine.
    if (this.#warned === cause || (!refused && this.#failures < 2)) return;
    this.#warned = cause;
    this.host.log.warn(`Cannot watch ${groupKindOf(this.options)}: ${this.problem}. The watch starts when it can`);
  }

  async #describe(error: unknown): Promise<string> {
    const { apiVersion, kind, namespace } = this.options;
    if (isApiError(error, 404)) return `the cluster does not serve ${kind} in ${apiVersion}; is its CRD installed?`;
    const resource = isApiError(error, 403) && (await this.host.client.discovery.byKind(this.options).catch(() => {}));
    if (!resource) return messageOf(error);
    const rule = `{apiGroups: ["${groupOf(apiVersion)}"], resources: [${resource.plural}], verbs: [list, watch]}`;
    return `RBAC lacks the rule ${rule} ${namespace && resource.namespaced ? `in ${namespace}` : "for the cluster"}`;
  }
}
