import { hash } from "node:crypto";
import {
  type ApplyOptions,
  type Client,
  type DeleteOptions,
  type KubeObject,
  type LogFields,
  type Manifest,
  type ObjectRef,
  type PatchOptions,
  type Run,
  type RunEvent,
  refOf,
  stringifyJson,
  type TypeRef,
} from "@coxswain/core";
import type { Applied, ListOptions } from "../api/context.ts";
import type { Draft, Effects, Level } from "../invoke/invocation.ts";

/** The part of a run that handlers use, so that a unit test can stand in for it. */
export type HandlerRun = Omit<
  Run,
  "client" | "id" | "kubeConfig" | "mask" | "maskDeep" | "verbatim" | "stepStarted"
> & {
  client: Pick<Client, "get" | "list" | "create" | "apply" | "patch" | "delete" | "namespace"> & {
    discovery: { byKind(type: TypeRef): Promise<{ namespaced: boolean }> };
  };
};

/** By identity: the manifest that was last applied, and the object that came of it. */
export type AppliedState = Map<string, { digest: string; uid?: string; version?: string }>;

/** The same for all versions of a kind. */
export function identityOf({ apiVersion, kind, namespace = "", name }: ObjectRef): string {
  return [apiVersion.replace(/\/?[^/]*$/, ""), kind, namespace, name].join("/");
}

/** Carries out what a handler asks for in one run. */
export class RunEffects implements Effects {
  /** All that this run tried to apply, since a request that failed may still have been carried out. */
  readonly applied = new Map<string, ObjectRef>();
  readonly state: AppliedState = new Map();
  #hasSubprocess = false;

  constructor(
    private readonly run: HandlerRun,
    private readonly earlier: AppliedState,
  ) {}

  async apply(draft: Draft, options?: ApplyOptions): Promise<Applied> {
    const started = performance.now();
    const manifest = this.#complete(draft);
    const ref = await this.#locate(refOf(manifest));
    const identity = identityOf(ref);
    const digest = hash("sha256", stringifyJson([manifest, options]), "base64");
    const last = this.state.get(identity) ?? this.earlier.get(identity);
    const watched = this.run.watchedVersion(ref);
    const report = (result: "ok" | "changed" | "skipped" | "failed") =>
      this.run.step({ name: `apply ${ref.kind}`, duration: performance.now() - started, result });
    this.applied.set(identity, ref);

    // The same manifest gave this very version, and any later change starts another run.
    if (last?.uid && last.digest === digest && last.version === watched && !this.#hasSubprocess) {
      this.state.set(identity, last);
      report("skipped");
      return { ...ref, uid: last.uid };
    }
    const sent = { digest };
    this.earlier.delete(identity);
    this.state.set(identity, sent);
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
    this.#hasSubprocess = true;
    return this.run.kubeconfig();
  }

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

  /** What the next run may rely on. A subprocess may have changed anything, and the watch may not show it yet. */
  certainState(): AppliedState {
    return this.#hasSubprocess ? new Map() : this.state;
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
    this.state.delete(identityOf(ref));
    this.earlier.delete(identityOf(ref));
    return ref;
  }
}
