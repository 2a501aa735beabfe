import { Readable } from "node:stream";
import { beforeAll, expect, test } from "vitest";
import { CheckpointStore } from "../../../packages/core/src/checkpoint/store.ts";
import { Client, silentLogger } from "../../../packages/core/src/index.ts";
import { client, freshKind, sandbox, until } from "../support/cluster.ts";
import { answer, configMap, editAsSomeone, nameOf, operate, typesOf } from "./harness.ts";

let kind: Awaited<ReturnType<typeof freshKind>>;
beforeAll(async () => {
  kind = await freshKind();
});

test.concurrent("a relist runs what changed in the gap, and nothing else", async (context) => {
  const box = await sandbox(kind);
  const watches = [];
  let inGap = false;
  const expired = new Set();
  const intercept = (next) => async (request) => {
    // Pages of two, to see them joined.
    if (!request.path.includes("watch=1"))
      return next({ ...request, path: request.path.replace(/limit=\d+/, "limit=2") });
    await until("the gap to close", () => !inGap || request.signal.aborted);
    const [collection] = request.path.split("?");
    const tooOld = '{"type":"ERROR","object":{"code":410,"reason":"Expired","message":"too old"}}\n';
    if (expired.delete(collection)) return { status: 200, headers: {}, body: Readable.from([Buffer.from(tooOld)]) };
    const response = await next(request);
    watches.push({ collection, body: response.body });
    return response;
  };
  const script = (run) => run.client.apply(configMap(nameOf(run), { title: "Blog" }));
  const { ran, runs, why } = await operate(context, box, { script, options: { intercept } });
  const names = ["same", "spec", "edited", "deleted", "gone"];
  await Promise.all(names.map((name) => box.create(name).then(() => ran(name))));

  inGap = true;
  for (const { collection, body } of watches) expired.add(collection) && body.destroy();
  await box.patch("spec", { spec: { size: 2 } });
  await editAsSomeone(`/api/v1/namespaces/${box.namespace}/configmaps/edited`, { data: { title: "Defaced" } });
  await client.delete({ apiVersion: "v1", kind: "ConfigMap", namespace: box.namespace, name: "deleted" });
  await client.delete(box.ref("gone"));
  inGap = false;

  await Promise.all(["spec", "edited", "deleted"].map((name) => ran(name, 2)));
  const later = runs.slice(names.length).filter((run) => nameOf(run) !== "gone");
  expect(later.map((run) => `${nameOf(run)} ${typesOf(run)} ${run.reasons[0].paths ?? ""}`.trim()).sort()).toEqual([
    "deleted dependent",
    "edited dependent data.title",
    "spec changed spec.size",
  ]);
  expect(why("gone")).toBeUndefined();
});

test.concurrent("the first list of a dependent kind asks for metadata only", async (context) => {
  const box = await sandbox(kind);
  const accepts = [];
  const intercept = (next) => (request) => {
    if (request.path.includes("/secrets?limit=")) accepts.push(request.headers.accept);
    return next(request);
  };
  const script = (run) => run.client.create({ apiVersion: "v1", kind: "Secret", metadata: { name: "x" } });
  const { ran } = await operate(context, box, { script, options: { intercept } });
  await box.create("a");
  await ran("a");
  expect(accepts).toEqual([expect.stringContaining("as=PartialObjectMetadataList")]);
});

test.concurrent("a checkpoint of 50,000 resources fits, and opens whole", async () => {
  const { namespace } = await sandbox(kind);
  const options = { client: new Client(client.transport, undefined, namespace), log: silentLogger, id: "big" };
  const open = () => new CheckpointStore({ ...options, hasEntries: true, scopes: () => [], mayWrite: () => true });
  const entry = { state: "0123456789abcdef", next: { type: "requeue", dueAt: 1_900_000_000_000 } };
  const uids = Array.from({ length: 50_000 }, (_, index) => `${index}`.padStart(36, "0"));
  const [written, read] = [open(), open()];
  for (const uid of uids) written.set(uid, entry);
  expect(await written.save()).toBe(true);
  await read.load();
  expect(uids.filter((uid) => read.get(uid)?.next.dueAt !== entry.next.dueAt)).toEqual([]);
});

test.concurrent("a list without a version is watched without one, and listed again after each watch", async (context) => {
  const box = await sandbox(kind);
  const requests = [];
  const intercept = (next) => async (request) => {
    if (!request.path.includes(`/${box.plural}?`)) return next(request);
    const isWatch = request.path.includes("watch=1");
    requests.push(isWatch ? `watch from ${new URLSearchParams(request.path).get("resourceVersion")}` : "list");
    return isWatch ? next(request) : answer(200, { ...(await client.request(request)), metadata: {} });
  };
  const { ran, runs } = await operate(context, box, { options: { intercept, watchIdleTimeout: 1900 } });
  await box.create("a").then(() => ran("a"));
  await until("two watches", () => requests.length >= 4);
  expect([requests.slice(0, 4), runs.length]).toEqual([["list", "watch from null", "list", "watch from null"], 1]);
});

test.concurrent("a list whose pages expire is taken in one", async (context) => {
  const box = await sandbox(kind);
  await Promise.all([box.create("a"), box.create("b")]);
  const intercept = (next) => (request) => {
    if (request.path.includes("continue=")) return answer(410, { reason: "Expired", message: "the token is too old" });
    return next({ ...request, path: request.path.replace(/limit=[1-9]\d*/, "limit=1") });
  };
  const { ran, runs } = await operate(context, box, { options: { intercept } });
  await Promise.all([ran("a"), ran("b")]);
  expect(runs).toHaveLength(2);
});
