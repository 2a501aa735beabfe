import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { seeded } from "../faults/support/random.mjs";
import { ledgerKind, type Replica, rig } from "../faults/support/rig.ts";
import { client, until } from "../support/cluster.ts";
import { ELECT, held, holding, leaseOf, PATIENT } from "./replicas.ts";

const kind = await ledgerKind();
const namesOf = (count: number) => Array.from({ length: count }, (_, index) => `item-${index}`);

describe.concurrent("shards", () => {
  test("they are drained before they move, shared evenly, and keep checkpoints and triggers", async (context) => {
    const triggers = [{ version: "v1", kind: "Secret" }];
    const world = await rig(context, kind, { watch: { startup: "changed", triggers, maxConcurrentReconciles: 64 } });
    const args = [...ELECT, ...PATIENT, "--shards=5"];
    const names = namesOf(60);
    const starts = (fields = {}) => world.ledger.entries({ event: "start", ...fields });
    const releases = names.map((name) => world.ledger.hold(name));
    await Promise.all(names.map((name) => world.create(name)));
    const first = await world.start({ args });
    await until("all runs to begin", () => starts().length === names.length);

    const second = await world.start({ args });
    await first.logged("Draining a shard");
    expect([await held(first), await held(second)]).toEqual([5, 0]);
    for (const release of releases) release();
    await holding([first, second], [3, 2]);
    const third = await world.start({ args });
    await holding([first, second, third], [2, 2, 1]);
    await first.stop();
    await holding([second, third], [3, 2]);
    await world.settled();
    expect(starts()).toHaveLength(names.length);

    await client.create({ apiVersion: "v1", kind: "Secret", metadata: { name: "news", namespace: world.namespace } });
    await until("a run of each for the trigger", () => starts().length >= 2 * names.length);
    const triggered = starts().slice(names.length);
    expect(triggered.map(({ name }) => name).sort()).toEqual(names.toSorted());

    const { name } = triggered.find(({ pid }) => pid === third.pid);
    const { lease } = await third.logged("Acquired the Lease");
    const { spec } = await client.get({
      apiVersion: "coordination.k8s.io/v1",
      kind: "Lease",
      namespace: world.namespace,
      name: lease,
    });
    expect((await second.why(`widget/${name}`)).stdout).toContain(spec.holderIdentity);
  });

  test("replicas with another number of shards, or none, wait until the last of the old ones has gone", async (context) => {
    const world = await rig(context, kind);
    const start = (...more: string[]) => world.start({ args: [...ELECT, ...PATIENT, ...more] });
    const old = await Promise.all([start("--shards=2"), start("--shards=2")]);
    await holding(old, [1, 1]);
    await world.populate();

    const next = await start("--shards=3");
    expect(await next.logged("Waiting for the Lease")).toMatchObject({ holder: "coxswain-2-shards" });
    await old[0].stop();
    await holding([old[1]], [2]);
    await world.disturb();
    await world.settled();
    expect(world.ledger.entries({ pid: next.pid })).toEqual([]);
    await old[1].stop();
    await holding([next], [3]);

    const plain = await start();
    expect(await plain.logged("Waiting for the Lease")).toMatchObject({ holder: "coxswain-3-shards" });
    await next.stop();
    await holding([plain], [1]);
    await world.set("edited", "last");
    await world.settled();
    expect(await leaseOf(world.namespace)).toMatchObject({ leaseTransitions: 2 });
  });
});

test("three replicas under kills and restarts lose no change of 500 resources, and never overlap", async (context) => {
  const world = await rig(context, kind, { watch: { startup: "changed" } });
  const start = () => world.start({ args: [...ELECT, "--shards=6"], direct: true });
  const [random, fate] = [seeded(1), seeded(2)];
  const names = namesOf(500);
  const replicas: Replica[] = await Promise.all([0, 1, 2].map(start));
  const pending = names.values();
  const create = async () => {
    for (const name of pending) await world.create(name, { wait: 50 });
  };
  await Promise.all(Array.from({ length: 16 }, create));

  let isOver = false;
  const churning = (async () => {
    for (let value = 1; !isOver; value++) {
      const slot = random(names.length);
      if (value % 10 > 0) await world.set(names[slot], value);
      else {
        await world.delete(names[slot]);
        names[slot] = `new-${value}`;
        await world.create(names[slot], { wait: 50 });
      }
      await sleep(100);
    }
  })();
  try {
    for (const signal of ["SIGKILL", "SIGTERM", "SIGKILL"]) {
      const victim = fate(replicas.length);
      await world.noted({ pid: replicas[victim].pid, ok: true });
      await (signal === "SIGKILL" ? replicas[victim].kill() : replicas[victim].stop());
      replicas[victim] = await start();
    }
    await holding(replicas, [2, 2, 2]);
  } finally {
    isOver = true;
    await churning;
  }
  await world.settled();
  expect(await client.list(world.type)).toHaveLength(500);
}, 400_000);
