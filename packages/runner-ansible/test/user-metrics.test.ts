import { freePort } from "@coxswain/core/testing";
import { Gauge, Registry } from "prom-client";
import { expect, onTestFinished, test } from "vitest";
import { serveUserMetrics } from "../src/user-metrics/server.ts";
import { UserMetrics } from "../src/user-metrics/user-metrics.ts";
import { recordingLogger } from "./support.ts";

test("keeps each type of metric", async () => {
  const registry = new Registry();
  const metrics = new UserMetrics(registry);
  for (const counter of [{ increment: true, add: null }, { add: 2.5 }]) metrics.update({ name: "c", counter });
  for (const gauge of [{ set: 9 }, { set: 0 }, { add: 5 }, { subtract: 2 }, { increment: true }, { decrement: true }]) {
    metrics.update({ name: "g", gauge });
  }
  metrics.update({ name: "now", gauge: { set_to_current_time: true } });
  metrics.update({ name: "h", description: "two\nlines", histogram: { observe: 2 } });
  metrics.update({ name: "s", summary: { observe: 4 } });
  const lines = (await registry.metrics()).split("\n");
  expect(lines).toEqual(expect.arrayContaining(["c 3.5", "g 3", "h_sum 2", "s_sum 4", "# HELP h two\\nlines"]));
  expect(lines).toContainEqual(expect.stringMatching(/^now \d{10}/));
});

test.for([
  [{ name: "x" }, /exactly one/],
  [{ name: "x", counter: {}, gauge: {} }, /exactly one/],
  [{ name: "has space", counter: {} }, /metric name/],
  [{ name: "x", counter: { add: -1 } }, /cannot decrease/],
  [{ name: "h", gauge: {} }, /is not a gauge/],
  [{ name: "h_count", gauge: {} }, /taken/],
  [{ name: "workqueue_depth", gauge: { set: 0 } }, /taken/],
])("refuses %j", ([update, message]) => {
  const registry = new Registry();
  new Gauge({ name: "workqueue_depth", help: "the operator's own", registers: [registry] });
  const metrics = new UserMetrics(registry);
  metrics.update({ name: "h", histogram: { observe: 1 } });
  expect(() => metrics.update(update)).toThrow(message);
});

test("refuses a metric past the thousandth", () => {
  const metrics = new UserMetrics(new Registry());
  for (let i = 0; i < 1000; i++) metrics.update({ name: `m${i}`, counter: {} });
  expect(() => metrics.update({ name: "more", counter: {} })).toThrow(/already 1000/);
});

test("refuses bad requests, and a port that was asked for and is taken", async () => {
  const [port, host] = [await freePort(), { metrics: new Registry(), log: recordingLogger() }];
  onTestFinished(await serveUserMetrics(port, host));
  const post = async (body) => (await fetch(`http://127.0.0.1:${port}/metrics`, { method: "POST", body })).status;
  expect([await post('{"name":"a","counter":{}}'), await post("{"), await post(" ".repeat(20_000))]).toEqual([
    200, 400, 413,
  ]);
  await expect(serveUserMetrics(port, host)).rejects.toThrow(/Cannot listen for osdk_metric.*EADDRINUSE/);
});
