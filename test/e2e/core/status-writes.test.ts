import { PassThrough } from "node:stream";
import { beforeAll, describe, expect, test } from "vitest";
import { client, conditionOf, freshKind, sandbox, until } from "../support/cluster.ts";
import { accountWith, answer, configMap, configMapIn, leadingWhile, operate, typesOf } from "./harness.ts";

let kind: Awaited<ReturnType<typeof freshKind>>;
beforeAll(async () => {
  kind = await freshKind();
});
const finalizer = { name: "example.com/cleanup" };
const isStatusWrite = ({ method, path }) => method !== "GET" && path.endsWith("/status");

describe.concurrent("on a resource whose spec changes before each write", () => {
  const churning = (box, isTarget, writes = []) => {
    let changes = 0;
    return (next) => async (request) => {
      if (!isTarget(request) || changes === 30) return next(request);
      await box.patch("a", { spec: { n: ++changes } });
      const response = await next(request);
      writes.push(response.status);
      return response;
    };
  };

  test("the status gets through at the second attempt, whatever it holds", async (context) => {
    const box = await sandbox(kind);
    const writes = [];
    const { runs, lines } = await operate(context, box, {
      options: { intercept: churning(box, isStatusWrite, writes) },
      script: ({ object }) => ({
        ok: true,
        status: {
          "a/b~c": { [`n${runs.length}`]: "<é & \u2028>" },
          gone: runs.length === 1 ? "soon" : null,
          seen: object.spec.n,
        },
      }),
    });
    await box.create("a", { n: 0 });
    await until("four runs", () => runs.length >= 4);
    expect(writes.slice(0, 6)).toEqual([409, 200, 409, 200, 409, 200]);
    const { status } = await box.reached("a");
    expect([status["a/b~c"].n1, status["a/b~c"].n3, status.gone]).toEqual(["<é & \u2028>", "<é & \u2028>", undefined]);
    expect(lines.filter((line) => !line.startsWith("info"))).toEqual([]);
  });

  test("the finalizer comes and goes", async (context) => {
    const box = await sandbox(kind);
    const isFinalizerWrite = ({ method, path }) => method === "PATCH" && path.endsWith("/a");
    const writes = [];
    const { runs } = await operate(context, box, {
      watch: { finalizer },
      options: { intercept: churning(box, isFinalizerWrite, writes) },
    });
    await box.create("a").then(() => box.reached("a"));
    await box.delete("a").then(() => box.gone("a"));
    await until("the last answer", () => writes.length >= 4);
    expect([writes, runs[0].object.metadata.finalizers]).toEqual([[409, 200, 409, 200], [finalizer.name]]);
  });
});

test.concurrent("others who keep writing conditions fail no run, lose none of theirs, and cause a retry", async (context) => {
  const box = await sandbox(kind);
  let rounds = 0;
  const intercept = (next) => async (request) => {
    if (isStatusWrite(request) && runs.length === 1) {
      const conditions = [{ type: "Theirs", status: "True", round: ++rounds }];
      await client.patch(box.ref("a"), { status: { conditions } }, { subresource: "status" });
    }
    return next(request);
  };
  const { runs, why } = await operate(context, box, { watch: { retry: { initial: "10ms" } }, options: { intercept } });
  await box.create("a");
  expect(conditionOf(await box.reached("a"), "Theirs").round).toBe(rounds);
  expect([runs.map(typesOf), why("a").runs.at(-1).result]).toEqual([[["created"], ["retry"]], "succeeded"]);
});

test.concurrent("a status that is refused does not keep the finalizer", async (context) => {
  const box = await sandbox(kind);
  const onlyObjects = { apiGroups: [box.group], resources: [box.plural], verbs: ["patch"] };
  const cluster = await accountWith(box, [onlyObjects], ["get", "list", "watch"]);
  const { runs, warnings } = await operate(context, box, {
    watch: { finalizer, retry: { initial: "1h", max: "1h" } },
    options: { cluster },
  });
  await box.create("a");
  await until("the first run", () => runs.length === 1);
  await box.delete("a");
  await until("the deletion", async () => !(await box.get("a")), { timeout: 60_000 });
  expect(runs.filter(({ finalizing }) => finalizing)).toHaveLength(1);
  expect(warnings()).toContainEqual(expect.stringContaining("Cannot write the status"));
});

test.concurrent("RBAC with update and no patch is enough for status, finalizer and checkpoint", async (context) => {
  const box = await sandbox(kind);
  const verbs = ["get", "list", "watch", "create", "update"];
  const cluster = await accountWith(box, [{ apiGroups: [""], resources: ["configmaps"], verbs }], verbs);
  const patches = [];
  const intercept = (next) => (request) => {
    if (request.method === "PATCH" && request.path.includes(box.plural)) patches.push(request.path);
    return next(request);
  };
  const { why, ran } = await operate(context, box, {
    watch: { finalizer, startup: "changed" },
    options: { cluster, intercept },
  });
  const { metadata } = await box.create("a", { size: 1 });
  await ran("a");
  expect(why("a").runs[0]).toMatchObject({ result: "succeeded" });
  expect(await box.reached("a")).toMatchObject({ spec: { size: 1 }, metadata: { finalizers: [finalizer.name] } });
  await until("the checkpoint", async () => JSON.stringify(await client.list(configMapIn(box))).includes(metadata.uid));
  await box.delete("a").then(() => box.gone("a"));
  // One refusal for the object and one for its status are enough to learn from.
  expect(patches).toHaveLength(2);
});

test.concurrent("a write waits as long as the server allows, and says when it must be repeated", async (context) => {
  const box = await sandbox(kind);
  const timeouts = [];
  const intercept = (next) => (request) => {
    if (!isStatusWrite(request)) return next(request);
    return timeouts.push(request.timeout) <= 2 ? answer(500, { message: "a webhook timed out" }) : next(request);
  };
  const { warnings } = await operate(context, box, { options: { intercept } });
  await box.create("a").then(() => box.reached("a"));
  expect(timeouts).toEqual([undefined, undefined, undefined]);
  expect(warnings()).toEqual([expect.stringContaining("will try again: a webhook timed out")]);
});

test.concurrent.for([
  ["the status", isStatusWrite],
  ["a run's object", ({ method, path }) => method === "POST" && path.endsWith("/configmaps")],
])("a replica that loses its Lease during a 429 does not write %s", async ([, isTarget], context) => {
  const box = await sandbox(kind);
  let holds = true;
  const leadership = leadingWhile(() => holds);
  const intercept = (next) => (request) => {
    if (!holds || !isTarget(request)) return next(request);
    holds = false;
    return answer(429, {}, { "retry-after": "0" });
  };
  const script = ({ client }) => isTarget !== isStatusWrite && client.create(configMap("x"));
  const { why } = await operate(context, box, { script, options: { leadership, intercept } });
  await box.create("a");
  await until("the run's end", () => why("a")?.runs[0]?.duration !== undefined);
  expect(why("a").runs.at(-1).message).toContain("this replica no longer leads");
  expect([conditionOf(await box.get("a"), "Successful"), await box.read("ConfigMap", "x")]).toEqual([
    undefined,
    undefined,
  ]);
});

describe.concurrent("while the watch of the resources lags", () => {
  /** Once `isLagging`, their events are held back. */
  const lagging = (box, isLagging) => (next) => async (request) => {
    const response = await next(request);
    if (!request.path.includes(`/${box.plural}?watch`)) return response;
    const body = new PassThrough();
    response.body.on("data", (chunk) => isLagging() || body.write(chunk)).on("close", () => body.end());
    return { ...response, body };
  };

  test("a finalizer that has succeeded does not run again", async (context) => {
    const box = await sandbox(kind);
    const { runs, ran, why } = await operate(context, box, {
      watch: { finalizer },
      options: { intercept: lagging(box, () => runs.length > 1) },
      async script(run) {
        if (!run.finalizing) return run.client.create(configMap("x"));
        await client.delete(configMapIn(box, "x"));
        await until("a further reason", () => why("a").next);
      },
    });
    await box.create("a").then(() => ran("a"));
    await box.delete("a").then(() => ran("a", 2));
    expect([runs.length, why("a").next]).toEqual([2, undefined]);
  });

  test("a resource that the server says is gone runs no more", async (context) => {
    const box = await sandbox(kind);
    const { runs, ran, why } = await operate(context, box, {
      options: { intercept: lagging(box, () => runs.length > 0) },
      script: () => box.delete("a").then(() => ({ ok: true, requeueAfter: 0 })),
    });
    await box.create("a").then(() => ran("a"));
    expect([runs.length, why("a").next]).toEqual([1, undefined]);
  });
});
