import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { Lease } from "../src/leadership/lease.ts";
import { LeaseServer } from "./support/lease-server.ts";

let server: LeaseServer;
beforeEach(() => {
  vi.useFakeTimers({ now: Date.parse("2030-01-01T00:00:00Z") });
  server = new LeaseServer();
});
afterEach(() => void vi.useRealTimers());

function candidate(identity: string, before?: (request) => unknown) {
  const changed = vi.fn();
  const host = { client: server.connect(before), namespace: "shop", leaseDuration: 15_000, renewDeadline: 10_000 };
  return Object.assign(new Lease({ ...host, changed }, "lock", identity), { changed });
}

async function holder(identity: string, before?: (request) => unknown) {
  const lease = candidate(identity, before);
  expect(await lease.claim()).toBe(true);
  lease.changed.mockClear();
  return lease;
}

const stored = () => server.leases.get("lock");
const overwrite = (spec: object, metadata = {}) => server.store({ metadata: { name: "lock", ...metadata }, spec });

describe("a claim", () => {
  test("creates the Lease as client-go would, and a renewal changes only its time", async () => {
    const a = await holder("a");
    const first = "2030-01-01T00:00:00.000000Z";
    const spec = { holderIdentity: "a", leaseDurationSeconds: 15, acquireTime: first, leaseTransitions: 0 };
    expect(stored().spec).toEqual({ ...spec, renewTime: first });
    vi.advanceTimersByTime(2000);
    expect(await a.claim()).toBe(true);
    expect(stored().spec).toEqual({ ...spec, renewTime: "2030-01-01T00:00:02.000000Z" });
    expect(server.requests).toEqual(["POST lock", "PUT lock"]);
  });

  test("keeps what others have put on the Lease", async () => {
    overwrite({ preferredHolder: "z" }, { labels: { team: "x" }, annotations: { note: "y" } });
    await holder("a");
    expect(stored()).toMatchObject({
      metadata: { labels: { team: "x" }, annotations: { note: "y" } },
      spec: { preferredHolder: "z" },
    });
  });

  test("is won by one of several at once, and the others learn who", async () => {
    const all = ["a", "b", "c"].map((identity) => candidate(identity));
    expect(await Promise.all(all.map((lease) => lease.claim()))).toEqual([true, false, false]);
    expect(all.map(({ holder, isHeld }) => [holder, isHeld])).toEqual([
      ["a", true],
      ["a", false],
      ["a", false],
    ]);
  });

  test("survives a conflict with an edit that left the holder alone", async () => {
    const a = await holder("a");
    overwrite(stored().spec, { labels: { team: "x" } });
    expect(await a.claim()).toBe(true);
    expect(server.requests.slice(1)).toEqual(["PUT lock", "GET lock", "PUT lock"]);
    expect(a.changed).not.toHaveBeenCalled();
  });

  test("gives up on conflicts that never end", async () => {
    const a = candidate("a", ({ method }) => method !== "GET" && 409);
    await expect(a.claim()).rejects.toMatchObject({ code: 409 });
    expect([a.isHeld, server.requests.length]).toEqual([false, 8]);
  });

  test("counts from when it was sent, so an answer after the deadline wins nothing", async () => {
    const slow = await holder("a", () => void vi.advanceTimersByTime(4000));
    expect(slow.age).toBe(4000);
    server.leases.clear();
    const late = candidate("b", () => void vi.advanceTimersByTime(10_000));
    expect([await late.claim(), late.isHeld]).toEqual([false, false]);
  });
});

describe("expiry", () => {
  test("comes once the Lease has been seen unchanged for its own duration, whatever time it states", async () => {
    const b = candidate("b");
    b.observe(overwrite({ holderIdentity: "a", leaseDurationSeconds: 30, renewTime: "1999-01-01T00:00:00.000000Z" }));
    vi.advanceTimersByTime(29_999);
    expect([await b.claim(), b.freeIn, server.requests]).toEqual([false, 1, []]);
    vi.advanceTimersByTime(1);
    expect(await b.claim()).toBe(true);
    expect(stored().spec).toMatchObject({ holderIdentity: "b", leaseTransitions: 1, leaseDurationSeconds: 15 });
  });

  test("is put off by a renewal, even one that was missed", async () => {
    const [a, b] = [await holder("a"), candidate("b")];
    b.observe(stored());
    vi.advanceTimersByTime(9000);
    await a.claim();
    vi.advanceTimersByTime(6000);
    expect(b.freeIn).toBe(0);
    expect([await b.claim(), b.freeIn, a.isHeld]).toEqual([false, 15_000, true]);
  });

  test("is not brought forward by a clock that jumps", async () => {
    await holder("a");
    const b = candidate("b");
    b.observe(stored());
    vi.setSystemTime(Date.now() + 3_600_000);
    expect(await b.claim()).toBe(false);
  });
});

describe("the holder", () => {
  test("stops at its deadline when renewals fail, before another may begin", async () => {
    let isDown = false;
    const [a, b] = [await holder("a", () => isDown && 500), candidate("b")];
    b.observe(stored());
    isDown = true;
    vi.advanceTimersByTime(9999);
    await expect(a.claim()).rejects.toMatchObject({ code: 500 });
    expect([a.isHeld, a.changed.mock.calls.length]).toEqual([true, 0]);
    vi.advanceTimersByTime(1);
    expect([a.isHeld, a.changed.mock.calls.length, b.freeIn]).toEqual([false, 1, 5000]);
  });

  test.for([
    ["process", () => vi.spyOn(performance, "now").mockReturnValue(performance.now() + 10_000)],
    ["virtual machine", () => vi.setSystemTime(Date.now() + 10_000)],
  ])("knows before any timer fires that its %s was frozen for too long", async ([, freeze]) => {
    const a = await holder("a");
    freeze();
    expect([a.isHeld, a.changed.mock.calls.length]).toEqual([false, 0]);
  });

  test.for(["an event", "a conflict"])("lets go at once when %s shows another holder", async (source) => {
    const a = await holder("a");
    const taken = overwrite({ holderIdentity: "b", leaseDurationSeconds: 15 });
    if (source === "an event") a.observe(taken);
    else await a.claim();
    expect([a.isHeld, a.holder, a.changed.mock.calls.length, server.holderOf("lock")]).toEqual([false, "b", 1, "b"]);
  });

  test("ignores an event from before its claim", async () => {
    const late = overwrite({ holderIdentity: "" });
    const a = await holder("a");
    a.observe(late);
    expect([a.isHeld, a.holder]).toEqual([true, "a"]);
  });

  test("holds nothing on the word of an event alone", async () => {
    const a = candidate("a");
    a.observe(overwrite({ holderIdentity: "a", leaseDurationSeconds: 15 }));
    expect([a.isHeld, a.freeIn]).toEqual([false, 0]);
  });
});

describe("a deleted Lease", () => {
  test("is made again by its holder, without a gap", async () => {
    const a = await holder("a");
    server.leases.clear();
    expect([await a.claim(), server.holderOf("lock")]).toEqual([true, "a"]);
    expect(a.changed).not.toHaveBeenCalled();
  });

  test("is not free for another until its time has run", async () => {
    await holder("a");
    const b = candidate("b");
    await b.refresh();
    server.leases.clear();
    await b.refresh();
    expect(await b.claim()).toBe(false);
    vi.advanceTimersByTime(15_000);
    expect(await b.claim()).toBe(true);
  });
});

describe("a release", () => {
  test("frees the Lease at once", async () => {
    const a = await holder("a");
    await a.release();
    expect([a.isHeld, stored().spec]).toMatchObject([false, { holderIdentity: "", leaseDurationSeconds: 1 }]);
    await holder("b");
  });

  test("leaves a successor alone", async () => {
    const a = await holder("a");
    const taken = overwrite({ holderIdentity: "b", leaseDurationSeconds: 15 });
    await a.release();
    expect(stored()).toBe(taken);
  });

  test("ends the hold even when it cannot be written", async () => {
    const a = await holder("a", ({ method }) => method === "PUT" && 500);
    await expect(a.release()).rejects.toMatchObject({ code: 500 });
    expect(a.isHeld).toBe(false);
  });
});
