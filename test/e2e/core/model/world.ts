import { setImmediate } from "node:timers/promises";
import { until } from "@coxswain/core/testing";
import { expect } from "vitest";
import { configMap, nameOf, operate } from "../harness.ts";
import { Link } from "./link.ts";

export const NAMES = ["a", "b"];
const HOLD = "example.com/hold";
const OBSERVERS = {
  none: undefined,
  throws() {
    throw new Error("boom");
  },
  rejects: () => Promise.reject(new Error("boom")),
};
const PATIENCE = { timeout: 60_000 };
const ignoreRefusal = (error) => (error.code === 404 || error.code === 409 ? undefined : Promise.reject(error));

/**
 * Two resources under an operator, and the model that they are held against.
 *
 * Each run writes three ConfigMaps: `own-NAME`, `held-NAME`, which has a finalizer, and `shared`. The model is what
 * the guarantees promise: the changes that still await a run, and the objects and owners that must exist at rest.
 */
export class World {
  /** Changes by others. Each needs a run of `name` that sees at least `version`. */
  #awaited = [];
  #started = [];
  #violations = [];
  #running = new Set();
  #resets = new Map();
  #interferences = new Map();
  #clock = 0;
  #operating;
  #link;
  #stops = [];

  constructor(
    private readonly plane,
    private readonly box,
    private readonly settings,
  ) {}

  async begin() {
    await this.#start();
    await this.plane.client.create(configMap("fence", {}, { namespace: this.box.namespace }));
    await this.#create("fence", { "coxswain/paused": "true" });
    await Promise.all(NAMES.map((name) => this.#create(name)));
  }

  async [Symbol.asyncDispose]() {
    await Promise.all(this.#stops.map((stop) => stop()));
  }

  async respec({ name }) {
    const { metadata } = await this.plane.client.patch(this.#resource(name), { spec: { at: ++this.#clock } });
    this.#awaited.push({
      name,
      version: Number(metadata.resourceVersion),
      generation: metadata.generation,
      uid: metadata.uid,
    });
  }

  /** Makes the next run delete its held object and apply it again. */
  async reset({ name }) {
    await this.plane.client.patch(this.#resource(name), { spec: { reset: ++this.#clock } });
  }

  /** Starts a run, in which somebody edits the object just before the run writes it. */
  async interfere(step) {
    this.#interferences.set(step.name, step);
    await this.respec(step);
  }

  /** Replaces the resource with a namesake. */
  async remake({ name }) {
    await this.plane.client.delete(this.#resource(name));
    await this.#create(name);
  }

  async edit(step) {
    const patch = { data: { theirs: `${++this.#clock}` } };
    const { metadata } = (await this.plane.client.patch(this.#object(step), patch).catch(ignoreRefusal)) ?? {};
    if (!metadata || metadata.deletionTimestamp) return;
    for (const { name } of metadata.ownerReferences ?? [])
      this.#awaited.push({ name, version: Number(metadata.resourceVersion) });
  }

  async delete(step) {
    await this.plane.client.delete(this.#object(step));
  }

  /** What the finalizer's controller and the garbage collector do. Resolves to whether they had anything to do. */
  async collect() {
    const { client } = this.plane;
    const { objects, resources } = await this.#look();
    const isLive = ({ uid }) => resources.some(({ metadata }) => metadata.uid === uid);
    const doomed = objects.filter(
      ({ metadata }) => metadata.deletionTimestamp || metadata.ownerReferences?.some(isLive) === false,
    );
    for (const { metadata } of doomed) {
      const [ref, { resourceVersion }] = [this.#configMap(metadata.name), metadata];
      if (metadata.deletionTimestamp)
        await client.patch(ref, { metadata: { finalizers: null, resourceVersion } }).catch(ignoreRefusal);
      else await client.delete(ref, { preconditions: { resourceVersion } }).catch(ignoreRefusal);
    }
    return doomed.length > 0;
  }

  break() {
    this.#link.breakWatches(false);
  }

  expire() {
    this.#link.breakWatches(true);
  }

  stop() {
    return this.#goDown(false);
  }

  crash() {
    return this.#goDown(true);
  }

  /** Lets all come to rest, and holds the cluster against the model. */
  async settle() {
    this.#link.isInGap = false;
    if (!this.#operating) await this.#start();
    const { objects, resources } = await until("all to come to rest", () => this.#lookAtRest(), PATIENCE);
    expect(this.#violations).toEqual([]);

    const answers = ({ name, version, uid, generation = 0 }, run) =>
      run.name === name && run.version >= version && (run.generation >= generation || run.uid !== uid);
    expect(this.#awaited.filter((change) => !this.#started.some((run) => answers(change, run)))).toEqual([]);

    const live = Object.fromEntries(resources.map(({ metadata }) => [metadata.uid, metadata.name]));
    const found = objects.map(({ metadata, data }) => {
      const owners = metadata.ownerReferences?.flatMap(({ uid }) => live[uid] ?? []);
      return [metadata.name, { fixed: data?.fixed, owners }];
    });
    const wanted = NAMES.flatMap((name) =>
      [`own-${name}`, `held-${name}`].map((each) => [each, { fixed: "1", owners: [name] }]),
    );
    const shared = { fixed: "1", owners: [expect.toBeOneOf(NAMES)] };
    expect(Object.fromEntries(found)).toEqual({ ...Object.fromEntries(wanted), shared });
    for (const { metadata, status } of resources) {
      const condition = { type: "Successful", status: "True", observedGeneration: metadata.generation };
      expect(status?.conditions, metadata.name).toContainEqual(expect.objectContaining(condition));
    }
  }

  async #goDown(isKilled: boolean) {
    // That mode misses what happens while it is down, so there nothing may.
    const isBrief = this.settings.startup === "ignore";
    if (isBrief) await this.settle();
    this.#link.isDead = isKilled;
    await this.#operating?.operator.stop();
    this.#operating = undefined;
    if (isBrief) await this.#start();
  }

  async #start() {
    const { startup, observer, delays } = this.settings;
    this.#link = new Link(delays);
    this.#operating = await operate({ onTestFinished: (stop) => this.#stops.push(stop) }, this.box, {
      watch: { startup, retry: { initial: "10ms", max: "50ms" } },
      script: (run) => this.#run(run),
      options: {
        cluster: { ...this.plane.config, namespace: this.box.namespace },
        intercept: this.#link.intercept,
        observe: OBSERVERS[observer],
        shutdownTimeout: 50,
      },
    });
    await this.#operating.watching();
  }

  async #run(run) {
    const name = nameOf(run);
    if (this.#running.has(name)) this.#violations.push(`two runs of ${name} overlap`);
    this.#running.add(name);
    try {
      const { uid, generation } = run.object.metadata;
      const record = { name, uid, generation, version: 0 };
      const takeVersion = async () => {
        const { value: list } = await this.plane.client.pages(this.#configMap(), { limit: 1 }).next();
        record.version = Number(list.metadata.resourceVersion);
      };
      // Until a run has used a kind, that is not watched, and the run itself sees what changed.
      const isWatched = this.#link.delivered.has("configmaps");
      this.#started.push(record);
      if (isWatched) await takeVersion();
      await this.#write(run, isWatched ? undefined : takeVersion);
    } finally {
      this.#running.delete(name);
    }
  }

  async #write({ client, object }, afterFirst) {
    const { name } = object.metadata;
    const { writes } = this.settings;
    const how = writes[this.#started.length % writes.length];
    const write = async (manifest, verb = "apply") => {
      const interference = this.#interferences.get(name);
      if (interference && this.#object(interference).name === manifest.metadata.name) {
        this.#interferences.delete(name);
        await this.edit(interference);
      }
      const put = () =>
        client
          .replace(manifest)
          .catch((error) => (error.code === 404 ? client.create(manifest) : Promise.reject(error)));
      const { metadata } = await (verb === "put" ? put() : client.apply(manifest));
      if (!metadata.ownerReferences?.length) this.#violations.push(`a write of ${name} left ${metadata.name} unowned`);
    };
    if (object.spec.reset && object.spec.reset !== this.#resets.get(name))
      await client.delete(this.#configMap(`held-${name}`));
    this.#resets.set(name, object.spec.reset);
    await write(configMap(`held-${name}`, { fixed: "1" }, { finalizers: [HOLD] }));
    await afterFirst?.();
    await write(configMap("shared", { fixed: "1" }), how);
    // A write that changes nothing returns the version of somebody else's change.
    await write(configMap(`own-${name}`, { fixed: "1" }), how);
    if (how === "change") await client.patch(this.#configMap(`own-${name}`), { data: { ours: `${++this.#clock}` } });
  }

  /** The cluster, if the operator has heard of all in it and sees nothing to do. So a miss fails with no timeout. */
  async #lookAtRest() {
    const isIdle = () =>
      this.#running.size === 0 &&
      NAMES.map(this.#operating.why).every(
        (why) => why?.runs[0]?.result !== "running" && why?.next?.reasons[0].type === "resync",
      );
    const runs = this.#started.length;
    if (!isIdle() || (await this.collect())) return undefined;
    const state = await this.#look();
    await Promise.all([
      this.#flush("configmaps", this.#configMap("fence")),
      this.#flush(this.box.plural, this.#resource("fence")),
    ]);
    const isDying = state.objects.some(({ metadata }) => metadata.deletionTimestamp);
    return isIdle() && this.#started.length === runs && !isDying && state;
  }

  /** Resolves when a change that is made now has passed the watch, and so have all before it. */
  async #flush(plural: string, fence) {
    if (!this.#link.delivered.has(plural)) return;
    let first: number;
    const hasPassed = async () => {
      // Again and again, since a relist takes the earlier ones in without a watch.
      const { metadata } = await this.plane.client.patch(fence, { metadata: { labels: { at: `${++this.#clock}` } } });
      first ??= Number(metadata.resourceVersion);
      return this.#link.delivered.get(plural) >= first;
    };
    await until(`the watch of ${plural} to catch up`, hasPassed, PATIENCE);
    await setImmediate();
  }

  async #look() {
    const list = async (type) =>
      (await this.plane.client.list(type)).filter(({ metadata }) => !/^(fence|coxswain-)/.test(metadata.name));
    return { objects: await list(this.#configMap()), resources: await list(this.#resource()) };
  }

  #create(name: string, annotations = {}) {
    const { apiVersion, kind, namespace } = this.box;
    return this.plane.client.create({ apiVersion, kind, metadata: { name, namespace, annotations }, spec: {} });
  }

  #resource(name?: string) {
    return { apiVersion: this.box.apiVersion, kind: this.box.kind, namespace: this.box.namespace, name };
  }

  #configMap(name?: string) {
    return { apiVersion: "v1", kind: "ConfigMap", namespace: this.box.namespace, name };
  }

  #object({ name, object }) {
    return this.#configMap(object === "shared" ? object : `${object}-${name}`);
  }
}
