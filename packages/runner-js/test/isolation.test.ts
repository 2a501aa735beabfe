import { ApiError, silentLogger } from "@coxswain/core";
import { until } from "@coxswain/core/testing";
import { expect, test } from "vitest";
import { inlineExecutor } from "../src/invoke/inline-executor.ts";
import { PATIENCE } from "../src/invoke/patience.ts";
import { threadExecutor } from "../src/thread/thread-executor.ts";
import { project } from "./project.ts";

const file = project({
  "handler.ts": `import { threadId } from "node:worker_threads";
    import { isApiError } from "@coxswain/runner-js";
    export default { async reconcile({ name, status, get, log, signal, object }) {
      status({ threadId });
      log.info("began " + name);
      if (name === "refused") await get({ name });
      if (name === "catches") await get({ name: "refused" }).catch((error) => status({ is403: isApiError(error, 403) }));
      if (name === "waits") await get({ name });
      if (name === "exits") process.exit(3);
      if (name === "spins") for (;;);
      if (name === "deaf") await new Promise(() => {});
      if (name === "listens") await new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
      if (name === "values") status({ at: new Date(0), url: new URL("https://a.example/"), big: object.spec.big, skip() {} });
      if (name === "late") {
        setTimeout(() => { throw new Error("thrown late"); });
        setTimeout(() => Promise.reject(new Error("rejected late")));
      }
    } };`,
});

function recorder() {
  const lines: string[] = [];
  const record = (message: string) => lines.push(message);
  const logged = (text: string) => until(text, () => lines.some((line) => line.includes(text)));
  return { record, logged, log: { ...silentLogger, warn: record, error: record } };
}

async function start(patience = {}) {
  const { record, logged, log } = recorder();
  const executor = await threadExecutor({
    file,
    env: {},
    log,
    patience: { ...PATIENCE, lagging: 60_000, ...patience },
  });
  let release = () => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  const effects = {
    log: (_: string, message: string) => record(message),
    get: ({ name }: { name: string }) =>
      name === "refused" ? Promise.reject(new ApiError(403, "Forbidden", "not yours")) : released,
  };
  const run = (name: string, signal = new AbortController().signal) =>
    executor.execute(
      { object: { metadata: { name }, spec: { big: 2n ** 60n } }, reasons: [], vars: {} },
      effects,
      signal,
    );
  return { run, logged, release, [Symbol.asyncDispose]: executor.close };
}

test.concurrent("values and errors cross to the thread and back, and late errors cost nothing", async () => {
  await using handler = await start();
  const { status } = await handler.run("values");
  expect(status).toEqual({
    threadId: expect.any(Number),
    at: "1970-01-01T00:00:00.000Z",
    url: "https://a.example/",
    big: 2n ** 60n,
  });
  expect((await handler.run("refused")).failure?.message).toBe("not yours (handler.ts:6)");
  expect((await handler.run("catches")).status).toMatchObject({ is403: true });

  expect((await handler.run("late")).failure).toBeUndefined();
  await handler.logged("thrown late (handler.ts:15)");
  await handler.logged("rejected late (handler.ts:16)");
  expect((await handler.run("plain")).status).toEqual({ threadId: status?.threadId });
});

test.concurrent("a handler that exits gets a new thread", async () => {
  await using handler = await start();
  expect((await handler.run("exits")).failure?.message).toBe("the handler ended its thread, with code 3");
  const results = await Promise.all([handler.run("a"), handler.run("b")]);
  expect(results[0].failure).toBeUndefined();
  expect(results[0].status).toEqual(results[1].status);
});

test.concurrent("a cancelled handler sees why", async () => {
  await using handler = await start({ cancelled: 60_000 });
  const controller = new AbortController();
  const result = handler.run("listens", controller.signal);
  await handler.logged("began listens");
  controller.abort(new Error("timed out"));
  expect((await result).failure?.message).toBe("timed out");
});

test.concurrent("one that ignores its signal is abandoned, and runs beside it end undisturbed", async () => {
  await using handler = await start({ cancelled: 10 });
  const controller = new AbortController();
  const [deaf, beside] = [handler.run("deaf", controller.signal), handler.run("waits")];
  await handler.logged("began waits");
  controller.abort();
  expect((await deaf).failure?.message).toMatch(/abandoned/);
  const later = await handler.run("later");
  handler.release();
  expect((await beside).failure).toBeUndefined();
  expect(later.status).not.toEqual((await beside).status);
});

test.concurrent("other resources move to a new thread when one blocks its own", async () => {
  await using handler = await start({ lagging: 900 });
  const spinning = handler.run("spins");
  expect((await handler.run("queued behind it")).failure).toBeUndefined();
  await handler.logged("blocked its thread");
  expect((await handler.run("later")).failure).toBeUndefined();
  await handler[Symbol.asyncDispose]();
  expect((await spinning).failure?.message).toBe("the operator stopped");
});

test.concurrent("a thread that stays blocked is ended", async () => {
  await using handler = await start({ lagging: 300, blocked: 600 });
  expect((await handler.run("spins")).failure?.message).toBe("a handler blocked its thread for 0.6 s");
});

test("without a thread, blocking is warned of, and a handler that ignores its signal is abandoned", async () => {
  const { log, logged } = recorder();
  const reconcile = () => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
    return new Promise(() => {});
  };
  const executor = inlineExecutor({ reconcile }, log, { ...PATIENCE, lagging: 30, cancelled: 10 });
  const result = await executor.execute({ object: { metadata: {} } }, {}, AbortSignal.abort());
  expect(result.failure?.message).toMatch(/abandoned/);
  await logged("the event loop stood still");
  executor.close();
});
