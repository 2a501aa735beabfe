import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { Election } from "../src/leadership/election.ts";
import { Latch } from "../src/support/latch.ts";
import { silentLogger } from "../src/support/logger.ts";
import { LeaseServer } from "./support/lease-server.ts";

let server: LeaseServer;
beforeEach(() => {
  vi.useFakeTimers();
  server = new LeaseServer();
});
afterEach(() => void vi.useRealTimers());

const pass = (milliseconds = 50) => vi.advanceTimersByTimeAsync(milliseconds);

/** A replica whose requests pass `link.before`, and whose runs end when `link.runsEnded` resolves. */
function replica(identity: string, shards = 1) {
  const link = { before: (_request): unknown => undefined, runsEnded: Promise.resolve() };
  const options = { name: "lock", namespace: "shop", identity, shards, leaseDuration: 15_000, renewDeadline: 10_000 };
  const client = server.connect((request) => link.before(request));
  const election = new Election(client, silentLogger, options);
  const duty = { begin: vi.fn(), end: vi.fn(() => link.runsEnded) };
  const held = () => election.leases.filter((_, shard) => election.holds(shard)).length;
  return { election, link, duty, held };
}

async function started(identity: string, shards = 1) {
  const made = replica(identity, shards);
  made.election.start(made.duty);
  await pass();
  return made;
}

describe("one leader", () => {
  test("keeps the Lease for as long as it lives, and hands over at once when it stops", async () => {
    const [a, b] = [await started("a"), await started("b")];
    await pass(100_000);
    expect([a.duty.begin.mock.calls, a.duty.end.mock.calls, b.duty.begin.mock.calls]).toEqual([[[0]], [], []]);
    await a.election.stop();
    await pass();
    expect([a.held(), b.held(), a.election.holderOf(0)]).toEqual([0, 1, undefined]);
  });

  test("that is cut off cancels its runs before a standby begins, and says why it cannot lead", async () => {
    const [a, b] = [await started("a"), await started("b")];
    a.link.before = () => 403;
    await pass(10_000);
    expect([a.duty.end.mock.calls, a.held(), b.held()]).toEqual([[[0, "cancel"]], 0, 0]);
    expect(a.election.problem).toContain("RBAC lacks the rule");
    await pass(5000);
    expect(b.held()).toBe(1);
  });

  test("that may not watch is followed all the same", async () => {
    const [a, b] = [await started("a"), replica("b")];
    b.link.before = ({ path }) => path.includes("?") && 403;
    b.election.start(b.duty);
    await pass();
    await a.election.stop();
    await pass(2000);
    expect(b.held()).toBe(1);
  });
});

describe("shards", () => {
  test("move to a newcomer only when their runs have ended, and come back when it dies", async () => {
    const [a, runs] = [await started("a", 5), new Latch()];
    a.link.runsEnded = runs.opened;
    const b = await started("b", 5);
    await pass(20_000);
    expect([a.held(), b.held(), a.duty.end.mock.calls.flat()]).toEqual([5, 0, [3, "drain", 4, "drain"]]);
    runs.open();
    await pass();
    expect([a.held(), b.held()]).toEqual([3, 2]);
    b.link.before = () => 500;
    await pass(20_000);
    expect([a.held(), b.held()]).toEqual([5, 0]);
  });

  test("a run that holds up a drain for five minutes is cancelled", async () => {
    const a = await started("a", 2);
    a.duty.end.mockImplementation((_, how) => (how === "drain" ? new Latch().opened : Promise.resolve()));
    const b = await started("b", 2);
    await pass(300_000);
    expect([a.duty.end.mock.lastCall, a.held(), b.held()]).toEqual([[1, "cancel"], 1, 1]);
  });

  test("a damaged list of replicas mends itself", async () => {
    const [a, b] = [await started("a", 2), await started("b", 2)];
    const { metadata, spec } = server.leases.get("lock");
    server.store({ metadata: { ...metadata, annotations: { "coxswain/replicas": "{" } }, spec });
    await pass(6000);
    expect([a.held(), b.held()]).toEqual([1, 1]);
  });
});

describe("a replica that has resigned", () => {
  test("keeps its shards, and leaves all that come free to those who stay", async () => {
    const [a, b, c] = [await started("a", 6), await started("b", 6), await started("c", 6)];
    expect([a.held(), b.held(), c.held()]).toEqual([2, 2, 2]);
    a.election.resign();
    a.duty.begin.mockClear();
    await b.election.stop();
    await pass();
    expect([a.held(), c.held()]).toEqual([2, 4]);
    await c.election.stop();
    await pass(30_000);
    expect([a.held(), a.duty.begin.mock.calls, server.holderOf("lock")]).toEqual([2, [], "coxswain-6-shards"]);
    await a.election.stop();
    expect(server.holderOf("lock")).toBe("");
  });

  test.for([1, 2])("as a standby takes no Lease (shards: %d)", async (shards) => {
    const [a, b] = [await started("a"), await started("b", shards)];
    b.election.resign();
    await a.election.stop();
    await pass(30_000);
    expect([b.held(), server.holderOf("lock")]).toEqual([0, ""]);
  });

  test("gives back a Lease whose claim was under way", async () => {
    const [a, claim] = [replica("a"), new Latch()];
    a.link.before = ({ method }) => method === "POST" && claim.opened;
    a.election.start(a.duty);
    await pass();
    a.election.resign();
    claim.open();
    await pass();
    expect([a.duty.begin.mock.calls, server.holderOf("lock")]).toEqual([[], ""]);
  });
});

describe("after stop", () => {
  test("the watch has ended, even while a renewal hangs", async () => {
    const [a, renewal] = [await started("a"), new Latch()];
    a.link.before = () => renewal.opened;
    await pass(2000);
    expect(server.watches.size).toBe(1);
    const stopped = a.election.stop();
    expect(server.watches.size).toBe(0);
    renewal.open();
    await stopped;
    await pass();
    expect([server.holderOf("lock"), vi.getTimerCount()]).toEqual(["", 0]);
  });

  test("a start sends nothing", async () => {
    const a = replica("a");
    a.link.before = vi.fn();
    await a.election.stop();
    a.election.start(a.duty);
    await pass(5000);
    expect(a.link.before).not.toHaveBeenCalled();
  });
});
