import { hash } from "node:crypto";
import {
  type ApplyOptions,
  type DeleteOptions,
  type KubeObject,
  type LogFields,
  type Manifest,
  type ObjectRef,
  type PatchOptions,
  type RunEvent,
  stringifyJson,
  type TypeRef,
} from "@coxswain/core";
import { idOf, type KubeConfig, loadKubeConfig, refOf } from "@coxswain/core/objects";
import type { Applied, ListOptions } from "../api/context.ts";
import type { Draft, Level, MaskingEffects } from "../invoke/invocation.ts";
import type { HandlerRun } from "./handler-run.ts";
import type { Inventory } from "./inventory.ts";

/** By `idOf`: the manifest that was last applied, and the object that came of it. */
export type AppliedState = Map<string, { digest: string; uid?: string; version?: string }>;

/** Carries out what a handler asks for in one run. */
export class RunEffects implements MaskingEffects {
  readonly #state: AppliedState = new Map();
  #hasOtherClient = false;

  constructor(
    private readonly run: HandlerRun,
    private readonly earlier: AppliedState,
    private readonly inventory?: Inventory,
  ) {}

  async apply(draft: Draft, options?: ApplyOptions): Promise<Applied> {
    const started = performance.now();
    const manifest = this.#complete(draft);
    const ref = await this.#locate(refOf(manifest));
    const id = idOf(ref);
    const digest = hash("sha256", stringifyJson([manifest, options]), "base64");
    const last = this.#state.get(id) ?? this.earlier.get(id);
    const watched = this.run.watchedVersion(ref);
    const report = (result: "ok" | "changed" | "skipped" | "failed") =>
      this.run.step({ name: `apply ${ref.kind}`, duration: performance.now() - started, result });
    this.inventory?.add(ref);

    // The same manifest gave this very version, and any later change starts another run.
    if (last?.uid && last.digest === digest && last.version === watched && !this.#hasOtherClient) {
      this.#state.set(id, last);
      report("skipped");
      return { ...ref, uid: last.uid };
    }
    const sent = { digest };
    this.earlier.delete(id);
    this.#state.set(id, sent);
    this.run.stepStarted(`apply ${ref.kind}`);
    try {
      const { uid, resourceVersion: version } = (await this.run.client.apply(manifest, options)).metadata;
      Object.assign(sent, { uid, version });
      report(version === (watched ?? last?.version) ? "ok" : "changed");
      return { ...ref, uid };
    } catch (error) {
      report("failed");
      throw error;
    }
  }

  create(draft: Draft): Promise<KubeObject> {
    return this.run.client.create(this.#complete(draft));
  }

  async get(ref: ObjectRef): Promise<KubeObject | undefined> {
    return this.run.client.get(await this.#locate(ref));
  }

  list({ allNamespaces, ...query }: TypeRef & ListOptions): Promise<KubeObject[]> {
    const namespace = allNamespaces ? undefined : (query.namespace ?? this.run.object.metadata.namespace);
    return this.run.client.list({ ...query, namespace });
  }

  async patch(ref: ObjectRef, patch: object, options?: PatchOptions): Promise<KubeObject> {
    return this.run.client.patch(await this.#willChange(ref), patch, options);
  }

  async delete(ref: ObjectRef, options?: DeleteOptions): Promise<boolean> {
    return this.run.client.delete(await this.#willChange(ref), options);
  }

  kubeconfig(): Promise<string> {
    this.#hasOtherClient = true;
    return this.run.kubeconfig();
  }

  async kubeConfig(): Promise<KubeConfig> {
    return loadKubeConfig(await this.kubeconfig());
  }

  readonly mask = (text: string): string => this.run.mask(text);

  log(level: Level, message: string, fields?: LogFields): void {
    this.run.log[level](message, fields);
  }

  event(event: RunEvent): void {
    this.run.event(event);
  }

  /** In the operator's own thread, a request that is not awaited would otherwise end the process by failing. */
  onFailedRequest(request: Promise<unknown>): void {
    request.catch(() => {});
  }

  /** What the next run may rely on. Another client may have changed anything, and the watch may not show it yet. */
  certainState(): AppliedState {
    return this.#hasOtherClient ? new Map() : this.#state;
  }

  /** A name that is given as undefined is a mistake, and stays one. */
  #complete(draft: Draft): Manifest {
    const { metadata = {} } = draft;
    const name = metadata.generateName ? {} : { name: this.run.object.metadata.name };
    return { ...draft, metadata: { ...name, ...metadata } };
  }

  async #locate({ apiVersion, kind, name, namespace }: ObjectRef): Promise<ObjectRef> {
    for (const [field, value] of Object.entries({ apiVersion, kind, name })) {
      if (typeof value !== "string" || !value)
        throw new TypeError(`expected the object's ${field}, but got ${JSON.stringify(value)}`);
    }
    const { namespaced } = await this.run.client.discovery.byKind({ apiVersion, kind });
    if (!namespaced) return { apiVersion, kind, name };
    return { apiVersion, kind, name, namespace: namespace || this.run.client.namespace };
  }

  /** The watch may show this run's own change only later, so it cannot be asked. */
  async #willChange(given: ObjectRef): Promise<ObjectRef> {
    const ref = await this.#locate(given);
    this.#state.delete(idOf(ref));
    this.earlier.delete(idOf(ref));
    return ref;
  }
}
