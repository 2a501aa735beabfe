import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { client, freshKind, sandbox, until } from "../support/cluster.ts";
import { configMap, nameOf, operate } from "./harness.ts";

let kind: Awaited<ReturnType<typeof freshKind>>;
beforeAll(async () => {
  kind = await freshKind();
});

const NAMES = ["a", "b"];
const delay = fc.constantFrom(0, 0, 5, 30);
const step = fc.record({
  action: fc.constantFrom("edit", "edit", "edit", "delete", "respec", "respec", "break", "expire", "restart", "crash"),
  name: fc.constantFrom(...NAMES),
  after: delay,
});
const scenario = fc.record({
  rounds: fc.array(fc.array(step, { minLength: 2, maxLength: 4 }), { minLength: 6, maxLength: 6 }),
  writes: fc.infiniteStream(fc.array(fc.constantFrom("change", "no-op", "no-op", "overwrite"), { maxLength: 3 })),
  delays: fc.infiniteStream(delay),
});

/** A link that holds requests, answers and events back, and can lose all watches or all traffic. */
function unreliableLink(delays: Iterator<number>) {
  const link = { dead: false, watches: new Set<Readable>(), gap: false, expired: new Set<string>() };
  const dawdle = () => sleep(delays.next().value);
  const intercept = (next) => async (request) => {
    await dawdle();
    const [collection] = request.path.split("?");
    const isWatch = request.path.includes("watch=1");
    while (isWatch && link.gap && !request.signal.aborted) await sleep(10);
    if (link.dead) throw new Error("the process is gone");
    if (isWatch && link.expired.delete(collection)) {
      return {
        status: 410,
        headers: {},
        body: Readable.from([Buffer.from('{"message":"too old","reason":"Expired"}')]),
      };
    }
    const response = await next(request);
    await dawdle();
    if (!isWatch) return response;
    const body = Readable.from(
      (async function* () {
        for await (const chunk of response.body) yield await dawdle().then(() => chunk);
      })(),
    );
    link.watches.add(Object.assign(body, { collection, source: response.body }));
    return { ...response, body };
  };
  const breakWatches = (expire: boolean) => {
    link.gap = true;
    for (const watch of link.watches) {
      if (expire) link.expired.add(watch.collection);
      watch.source.destroy();
      watch.on("error", () => {}).destroy(new Error("reset"));
    }
    link.watches.clear();
  };
  return Object.assign(link, { intercept, breakWatches });
}

test.concurrent.for([1, 2, 3, 4, 5, 6])(
  "every foreign change is followed by a run that starts after it, and runs never overlap (seed %i)",
  async (seed, context) => {
    const [{ rounds, writes, delays }] = fc.sample(scenario, { seed, numRuns: 1 });
    const box = await sandbox(kind);
    const ref = (name) => ({ apiVersion: "v1", kind: "ConfigMap", namespace: box.namespace, name });
    let clock = 0;
    const started = [];
    const running = new Set();
    const overlaps = [];

    async function script(run) {
      const name = nameOf(run);
      const record = { name, at: ++clock, generation: run.object.metadata.generation };
      if (running.has(name)) overlaps.push(name);
      running.add(name);
      try {
        started.push({
          ...record,
          version: Number((await client.get(ref(name)))?.metadata.resourceVersion ?? Infinity),
        });
        for (const write of [...writes.next().value, "no-op"]) {
          if (write === "no-op") await run.client.apply(configMap(name, { fixed: "1" }));
          else
            await run.client.apply(configMap(name, { [write === "change" ? "ours" : "theirs"]: `${++clock}` }), {
              fieldManager: write,
            });
        }
      } finally {
        running.delete(name);
      }
    }
    const start = async () => {
      const link = unreliableLink(delays);
      const watch = { startup: "changed", retry: { initial: "10ms", max: "50ms" } };
      return {
        link,
        ...(await operate(context, box, {
          watch,
          script,
          options: { intercept: link.intercept, shutdownTimeout: 50 },
        })),
      };
    };

    let current = await start();
    await Promise.all(NAMES.map((name) => box.create(name).then(() => current.ran(name))));
    for (const steps of rounds) {
      const changes = [];
      let isDown = false;
      for (const { action, name, after } of steps) {
        await sleep(after);
        const at = ++clock;
        if (action === "respec")
          changes.push({ name, at, generation: (await box.patch(name, { spec: { at } })).metadata.generation });
        if (action === "delete" && (await client.delete(ref(name)))) changes.push({ name, at });
        if (action === "edit") {
          const edited = await client.patch(ref(name), { data: { theirs: `${at}` } }).catch(() => {});
          if (edited) changes.push({ name, at, version: Number(edited.metadata.resourceVersion) });
        }
        if (action === "break" || action === "expire") current.link.breakWatches(action === "expire");
        if (action === "crash") current.link.dead = true;
        if (action === "crash" || action === "restart") isDown = await current.operator.stop().then(() => true);
      }
      current.link.gap = false;
      if (isDown) current = await start();
      for (const { name, at, version = 0, generation = 0 } of changes) {
        const answers = (run) =>
          run.name === name && run.at > at && run.version >= version && run.generation >= generation;
        await until(`a run after ${JSON.stringify({ name, at, steps })}`, () => started.some(answers));
      }
    }
    await current.watching();
    await until(
      "the runs to die down",
      () => running.size === 0 && NAMES.every((name) => current.why(name).next?.reasons[0].type === "resync"),
    );
    expect(overlaps).toEqual([]);
  },
);
