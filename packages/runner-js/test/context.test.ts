import { describe, expect, test } from "vitest";
import { z } from "zod";
import { type Context, defineHandler, isApiError, PermanentError } from "../src/index.ts";
import { type Given, runHandler } from "../src/testing/index.ts";

const CONFIG_MAP = { apiVersion: "v1", kind: "ConfigMap" } as const;
const run = (reconcile: (context: Context) => unknown, given?: Given) => runHandler({ reconcile }, given);

describe("spec", () => {
  const seen: unknown[] = [];
  const handler = defineHandler({
    spec: z.object({ size: z.number().default(1), ports: z.array(z.object({ port: z.number() })).optional() }),
    reconcile: ({ spec, status }) => status({ size: spec.size }),
    finalize: ({ spec }) => seen.push(spec),
  });

  test("gets the schema's defaults, also when there is none", async () => {
    expect((await runHandler(handler)).object.status).toEqual({ size: 1 });
  });

  test("that does not fit fails permanently, and names each field", async () => {
    const { outcome } = await runHandler(handler, { spec: { size: "big", ports: [{ port: 1 }, {}] } });
    const message = expect.stringMatching(/^spec\.size: .*expected number.*; spec\.ports\[1\]\.port: /);
    expect(outcome).toEqual({ ok: false, permanent: true, message });
  });

  test("that does not fit does not block deletion", async () => {
    expect((await runHandler(handler, { spec: { size: "big" }, finalizing: true })).outcome).toEqual({ ok: true });
    expect(seen).toEqual([undefined]);
  });

  test("may be checked asynchronously by any Standard Schema", async () => {
    const validate = async () => ({ issues: [{ message: "taken", path: [{ key: "host" }] }] });
    const { outcome } = await runHandler({
      spec: { "~standard": { version: 1, vendor: "x", validate } },
      reconcile() {},
    });
    expect(outcome).toMatchObject({ message: "spec.host: taken" });
  });
});

describe("a failure", () => {
  test("names its line and cause, and keeps the status and conditions that were set", async () => {
    const { outcome } = await run(({ status, condition }) => {
      status({ phase: "Stuck" });
      condition("Ready", false);
      throw new Error("fetch failed", { cause: new Error("refused") });
    });
    expect(outcome).toEqual({
      ok: false,
      permanent: false,
      message: expect.stringMatching(/^fetch failed: refused \(context\.test\.ts:\d+\)$/),
      status: { phase: "Stuck" },
      conditions: [{ type: "Ready", status: "False", reason: "NotReady" }],
    });
  });

  test("is permanent when the handler says so", async () => {
    const { outcome } = await run(() => Promise.reject(new PermanentError("no such plan")));
    expect(outcome).toEqual({ ok: false, permanent: true, message: "no such plan" });
  });

  test.each([
    ["text", "text"],
    [undefined, "undefined"],
    [{ code: 1 }, "{ code: 1 }"],
  ])("may be any value: %j", async (thrown, message) => {
    expect((await run(() => Promise.reject(thrown))).outcome).toMatchObject({ ok: false, message });
  });

  test("of a request that was not awaited fails the run", async () => {
    const { outcome } = await run(({ patch }) => void patch({ ...CONFIG_MAP, name: "absent" }, {}));
    expect(outcome).toMatchObject({ ok: false, message: expect.stringContaining("not found") });
  });

  test("of a request can be caught", async () => {
    const { outcome } = await run(({ patch, status }) =>
      patch({ ...CONFIG_MAP, name: "absent" }, {}).catch((error) => status({ missing: isApiError(error, 404) })),
    );
    expect(outcome).toEqual({ ok: true, status: { missing: true } });
  });
});

test.each([undefined, ""])("a name of %j addresses nothing, least of all the whole collection", async (missing) => {
  const name = missing as string;
  const objects = [{ ...CONFIG_MAP, metadata: { name: "example" } }];
  for (const request of [
    (context: Context) => context.delete({ ...CONFIG_MAP, name }),
    (context: Context) => context.get({ ...CONFIG_MAP, name }),
    (context: Context) => context.apply({ ...CONFIG_MAP, metadata: { name } }),
  ]) {
    const { outcome } = await run(request, { objects });
    expect(outcome).toMatchObject({ ok: false, message: expect.stringContaining("expected the object's name") });
  }
});

test("statuses merge, the last of a condition counts, and the shortest requeue wins", async () => {
  const { outcome, events, logs } = await run(({ status, condition, requeueAfter, event, log }) => {
    status({ a: { b: 1 }, old: null });
    status({ a: { c: 2 } });
    condition("Ready", "Unknown");
    condition("Ready", true, { message: "serving" });
    requeueAfter("1m30s");
    requeueAfter(100_000);
    event("Normal", "Opened", "for business");
    log.child({ a: 1 }).info("hello", { b: 2 });
  });
  expect(outcome).toEqual({
    ok: true,
    requeueAfter: 90_000,
    status: { a: { b: 1, c: 2 }, old: null },
    conditions: [{ type: "Ready", status: "True", reason: "Ready", message: "serving" }],
  });
  expect(events).toEqual([{ type: "Normal", reason: "Opened", message: "for business" }]);
  expect(logs).toEqual([{ level: "info", message: "hello", fields: { a: 1, b: 2 } }]);
});

test.each(["soon", "-1s", Number.NaN, Number.POSITIVE_INFINITY])("a requeue after %s is refused", async (delay) => {
  const { outcome } = await run(({ requeueAfter }) => requeueAfter(delay));
  expect(outcome).toMatchObject({ ok: false, message: expect.stringContaining(`got "${delay}"`) });
});

test("a list is of the resource's namespace unless it says otherwise", async () => {
  const objects = [
    { ...CONFIG_MAP, metadata: { name: "here", labels: { tier: "web" } } },
    { ...CONFIG_MAP, metadata: { name: "unlabelled" } },
    { ...CONFIG_MAP, metadata: { name: "there", namespace: "other", labels: { tier: "web" } } },
  ];
  const query = { ...CONFIG_MAP, labelSelector: { matchLabels: { tier: "web" } } };
  const { outcome } = await run(
    async ({ list, status }) => {
      const lists = await Promise.all([list(query), list({ ...query, allNamespaces: true })]);
      status({ names: lists.map((items) => items.map(({ metadata }) => metadata.name)) });
    },
    { objects },
  );
  expect(outcome.status).toEqual({ names: [["here"], ["here", "there"]] });
});

describe("pruning", () => {
  const handler = defineHandler({
    spec: z.object({ names: z.array(z.string()), end: z.enum(["fail", "requeue"]).optional() }),
    prune: true,
    async reconcile({ spec, apply, requeueAfter }) {
      for (const name of spec.names) await apply({ ...CONFIG_MAP, metadata: { name } });
      if (spec.end === "fail") throw new Error("half way");
      if (spec.end === "requeue") requeueAfter("1s");
    },
  });
  const namesIn = ({ objects }: { objects: { metadata: { name: string } }[] }) =>
    objects.map(({ metadata }) => metadata.name);

  test.each(["fail", "requeue"])("waits for a complete run after one that ends in %s", async (end) => {
    const first = await runHandler(handler, { spec: { names: ["a", "b"] } });
    const second = await runHandler(handler, { ...first, spec: { names: ["c d"], end } });
    expect(namesIn(second)).toEqual(["a", "b", "c d"]);
    expect(namesIn(await runHandler(handler, { ...second, spec: { names: ["b"] } }))).toEqual(["b"]);
  });

  test("leaves what the resource does not own, whatever its annotation lists", async () => {
    const ownerReferences = [{ apiVersion: "example.com/v1", kind: "Example", name: "example", uid: "an-earlier-one" }];
    const objects = [
      { ...CONFIG_MAP, metadata: { name: "shared" } },
      { ...CONFIG_MAP, metadata: { name: "theirs", ownerReferences } },
    ];
    const annotations = { "coxswain/applied": "v1 ConfigMap default theirs\nnonsense" };
    const first = await runHandler(handler, {
      objects,
      object: { metadata: { annotations } },
      spec: { names: ["shared"] },
    });
    const second = await runHandler(handler, { ...first, spec: { names: [] } });
    expect(second.outcome.ok).toBe(true);
    expect(namesIn(second)).toEqual(["shared", "theirs"]);
    expect(second.object.metadata.annotations).toEqual({});
  });

  test("is off by default", async () => {
    const plain = { ...handler, prune: undefined };
    const first = await runHandler(plain, { spec: { names: ["a"] } });
    expect(namesIn(await runHandler(plain, { ...first, spec: { names: [] } }))).toEqual(["a"]);
    expect(first.object.metadata.annotations).toBeUndefined();
  });
});
