import { setMaxListeners } from "node:events";
import { createInterface } from "node:readline";

/** Kinds that say nothing about what an operator did, or that never rest. */
const LEFT_OUT = /^(Event|Lease|Endpoints|EndpointSlice|Node|IPAddress|APIService)$/;
/** What Kubernetes makes of a workload follows from the workload, which is compared. */
const DERIVED = /^(Pod|ReplicaSet|ControllerRevision)$/;

export const nameOf = ({ kind, metadata: { namespace, name } }) => `${kind} ${namespace ? `${namespace}/` : ""}${name}`;

const versionOf = (object) => object?.metadata.resourceVersion;
const isDerived = ({ kind, metadata }) =>
  DERIVED.test(kind) && metadata.ownerReferences?.some(({ apiVersion }) => /^(apps|batch)\//.test(apiVersion));
const isRunning = ({ status }) =>
  Array.isArray(status?.conditions) &&
  status.conditions.some(({ type, status, reason }) => type === "Running" && status === "True" && reason === "Running");

/** Follows every object of a cluster, to tell when it last changed and how it differs from its beginning. */
export class Mirror {
  changedAt = performance.now();
  #objects = new Map();
  #beginning = new Map();
  #statusBetweenRuns = new Map();
  #followed = new Set();
  #closed = new AbortController();

  constructor(client) {
    this.client = client;
    setMaxListeners(0, this.#closed.signal);
  }

  /** Takes the cluster as it is now for its beginning. */
  async begin() {
    await this.#followNewKinds();
    this.#beginning = new Map(this.#objects);
  }

  /** The objects that are new or changed. One that has gone is given by its name, with `deleted`. */
  async readChanges({ betweenRuns = false } = {}) {
    await this.#followNewKinds();
    const changed = [...this.#objects].filter(([uid, now]) => versionOf(this.#beginning.get(uid)) !== versionOf(now));
    const objects = changed.map(([uid, object]) =>
      betweenRuns && isRunning(object) ? { ...object, status: this.#statusBetweenRuns.get(uid) } : object,
    );
    const names = new Set(objects.map(nameOf));
    const gone = [...this.#beginning].filter(([uid, object]) => !this.#objects.has(uid) && !names.has(nameOf(object)));
    const marks = gone.map(([, { apiVersion, kind, metadata }]) => {
      return { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace }, deleted: true };
    });
    return [...objects.filter((object) => !isDerived(object)), ...marks];
  }

  close() {
    this.#closed.abort();
  }

  async #followNewKinds() {
    const get = (path) => this.client.request({ method: "GET", path });
    const { groups } = await get("/apis");
    for (const root of ["/api/v1", ...groups.map((group) => `/apis/${group.preferredVersion.groupVersion}`)]) {
      const { groupVersion: apiVersion, resources } = await get(root);
      for (const { name, kind, verbs } of resources) {
        const path = `${root}/${name}`;
        if (!verbs.includes("watch") || LEFT_OUT.test(kind) || this.#followed.has(path)) continue;
        this.#followed.add(path);
        const { items, metadata } = await get(path);
        for (const [uid, known] of this.#objects) {
          if (known.apiVersion === apiVersion && known.kind === kind) this.#objects.delete(uid);
        }
        for (const item of items) this.#note("ADDED", { apiVersion, kind, ...item });
        this.#follow(path, metadata.resourceVersion);
      }
    }
  }

  async #follow(path, version) {
    const { signal } = this.#closed;
    const query = `watch=1&timeoutSeconds=86400&resourceVersion=${version}`;
    try {
      const { body } = await this.client.transport({ method: "GET", path: `${path}?${query}`, signal });
      for await (const line of createInterface({ input: body })) {
        const { type, object } = JSON.parse(line);
        if (type === "ERROR") throw new Error(`the watch of ${path} failed: ${object.message}`);
        this.#note(type, object);
        this.changedAt = performance.now();
      }
      // The API server ends the watches of a CRD that changes. The next look lists its kind again.
      this.#followed.delete(path);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  #note(type, object) {
    const { uid } = object.metadata;
    delete object.metadata.managedFields;
    if (type === "DELETED") this.#objects.delete(uid);
    else this.#objects.set(uid, object);
    if (!isRunning(object)) this.#statusBetweenRuns.set(uid, object.status);
  }
}
