import { describe, expect, test } from "vitest";
import { client, conditionOf, until } from "../support/cluster.ts";
import { ledgerKind, rig } from "./support/rig.ts";

const kind = await ledgerKind();
const watch = { startup: "changed" };
const isCheckpointWrite = ({ method, url }) => method === "PATCH" && url.includes("/configmaps/coxswain-");

describe.concurrent("signals", () => {
  test("a run and a finalizer that SIGKILL cut short are run again", async (context) => {
    const world = await rig(context, kind, { watch });
    const first = await world.start();
    await world.populate();
    await first.stop();

    const second = await world.start();
    const releases = ["edited", "deleted", "stripped"].map((name) => world.ledger.hold(name));
    await world.disturb();
    for (const name of ["edited", "deleted", "stripped"]) await world.noted({ name, pid: second.pid });
    await second.kill();
    for (const release of releases) release();
    expect((await client.get(world.ref("deleted")))?.metadata.finalizers).toHaveLength(1);

    await world.start();
    await world.settled();
  });

  test("SIGKILL in the middle of a checkpoint's writes hides no change", async (context) => {
    const world = await rig(context, kind, { watch });
    const first = await world.start();
    let [asked, stored] = [0, 0];
    // Every other page is stored, and no answer arrives.
    first.link.fault = (request) => isCheckpointWrite(request) && (asked++ % 2 ? new Promise(() => {}) : "lose-answer");
    first.link.answered = (request) => (stored += Number(isCheckpointWrite(request)));
    const others = Array.from({ length: 20 }, (_, index) => `other-${index}`);
    await Promise.all(others.map((name) => world.create(name)));
    await world.populate();
    await until("a half-written checkpoint", () => asked > 1 && stored > 0);
    await first.kill();

    await Promise.all([world.disturb(), ...others.map((name) => world.set(name, 1))]);
    await world.start();
    await world.settled();
  });

  test("SIGTERM lets runs end, starts no others, and cancels those that outlast the timeout", async (context) => {
    const world = await rig(context, kind, { watch });
    const operator = await world.start({ args: ["--graceful-shutdown-timeout=5s"] });
    const release = world.ledger.hold("quick");
    await Promise.all([world.create("quick"), world.create("endless", { wait: 3_600_000 })]);
    await Promise.all([world.noted({ name: "quick" }), world.noted({ name: "endless" })]);

    const stopped = operator.stop("SIGTERM");
    await operator.logged("The operator is stopping");
    release();
    await world.create("late");
    expect(await stopped).toBe(0);

    const condition = async (name: string, type: string) => conditionOf(await client.get(world.ref(name)), type);
    expect(await condition("quick", "Successful")).toMatchObject({ status: "True" });
    expect((await condition("endless", "Failure"))?.message).toContain("the operator is stopping");
    expect(world.ledger.entries({ name: "late" })).toEqual([]);

    await client.patch(world.ref("endless"), { spec: { wait: 0 } });
    await world.start();
    await world.settled();
  });
});
