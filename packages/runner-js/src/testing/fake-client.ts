import { randomUUID } from "node:crypto";
import {
  ApiError,
  type KubeObject,
  type ListQuery,
  type Manifest,
  matchesSelector,
  type ObjectRef,
  type PatchOptions,
  refOf,
  type TypeRef,
} from "@coxswain/core";
import { applyMergePatch, idOf, joinMergePatches } from "@coxswain/core/objects";

const CLUSTER_SCOPED =
  /^(Cluster.*|Namespace|Node|PersistentVolume|CustomResourceDefinition|(Ingress|Priority|Runtime|Storage)Class|.*WebhookConfiguration|ValidatingAdmissionPolicy.*)$/;
const needsServer = (what: string) =>
  new Error(`${what} needs a real API server: use ControlPlane of @coxswain/core/testing`);

/** Objects in memory. It neither validates nor defaults them, and `apply` replaces all but status and metadata. */
export class FakeClient {
  readonly objects = new Map<string, KubeObject>();
  readonly discovery = {
    byKind: async ({ apiVersion, kind }: TypeRef) => ({ apiVersion, kind, namespaced: !CLUSTER_SCOPED.test(kind) }),
    forget() {},
  };
  readonly namespace: string;
  #version = 0;

  constructor(
    private readonly owner: KubeObject,
    existing: Manifest[],
  ) {
    this.namespace = owner.metadata.namespace ?? "default";
    for (const manifest of existing) this.#store(manifest);
    this.objects.set(idOf(refOf(owner)), structuredClone(owner));
  }

  async get<T>(ref: ObjectRef): Promise<T | undefined> {
    return structuredClone(this.#find(ref)) as T | undefined;
  }

  async list<T>({ apiVersion, kind, namespace, labelSelector = {}, fieldSelector }: ListQuery): Promise<T[]> {
    if (fieldSelector || typeof labelSelector === "string") throw needsServer("a selector in text");
    const matches = [...this.objects.values()].filter(
      (object) =>
        object.apiVersion === apiVersion &&
        object.kind === kind &&
        (!namespace || (object.metadata.namespace ?? namespace) === namespace) &&
        matchesSelector(labelSelector, object.metadata.labels),
    );
    return structuredClone(matches) as T[];
  }

  async create<T>(manifest: Manifest): Promise<T> {
    const { generateName, name = `${generateName}${randomUUID().slice(0, 5)}` } = manifest.metadata;
    if (this.#find({ ...refOf(manifest), name }))
      throw new ApiError(409, "AlreadyExists", `${manifest.kind} "${name}" already exists`);
    return this.apply({ ...manifest, metadata: { ...manifest.metadata, name } });
  }

  async apply<T>(manifest: Manifest): Promise<T> {
    const { apiVersion, kind, name } = refOf(this.owner);
    const ownerReferences = [{ apiVersion, kind, name, uid: this.owner.metadata.uid }];
    const isOwned = manifest.metadata.annotations?.["coxswain/owned"] !== "false";
    const { metadata, status } = this.#find(refOf(manifest)) ?? {
      metadata: isOwned ? { ownerReferences } : {},
      status: undefined,
    };
    return this.#store(applyMergePatch({ metadata, ...(status ? { status } : {}) }, manifest) as Manifest) as T;
  }

  async patch<T>(ref: ObjectRef, patch: unknown, { type = "merge" }: PatchOptions = {}): Promise<T> {
    if (type !== "merge") throw needsServer(`a ${type} patch`);
    const object = this.#find(ref);
    if (!object) throw new ApiError(404, "NotFound", `${ref.kind} "${ref.name}" not found`);
    return this.#store(applyMergePatch(object, patch) as Manifest) as T;
  }

  async delete(ref: ObjectRef): Promise<boolean> {
    return this.objects.delete(idOf(this.#place(ref)));
  }

  async replace<T>(manifest: Manifest): Promise<T> {
    return this.#store(manifest) as T;
  }

  async request(): Promise<never> {
    throw needsServer("a request by path");
  }

  async kubeconfig(): Promise<string> {
    throw needsServer("a kubeconfig");
  }

  #find(ref: ObjectRef): KubeObject | undefined {
    return this.objects.get(idOf(this.#place(ref)));
  }

  #place(ref: ObjectRef): ObjectRef {
    return { ...ref, namespace: CLUSTER_SCOPED.test(ref.kind) ? undefined : (ref.namespace ?? this.namespace) };
  }

  #store(manifest: Manifest): KubeObject {
    const ref = this.#place(refOf(manifest));
    const given = { uid: manifest.metadata.uid ?? randomUUID(), resourceVersion: String(++this.#version) };
    const object = structuredClone(
      joinMergePatches(manifest, { metadata: { ...given, namespace: ref.namespace } }),
    ) as KubeObject;
    this.objects.set(idOf(ref), object);
    return structuredClone(object);
  }
}
