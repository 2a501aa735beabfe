import { beforeAll, expect, test } from "vitest";
import { client, freshKind, sandbox, until } from "../support/cluster.ts";
import { configMap, operate } from "./harness.ts";

let kind: Awaited<ReturnType<typeof freshKind>>;
beforeAll(async () => {
  kind = await freshKind();
});

test.concurrent("observe hears the life of a resource, in order and as plain data", async (context) => {
  const box = await sandbox(kind);
  const events = [];
  const { ran, runs } = await operate(context, box, {
    options: { observe: (event) => events.push(event) },
    async script({ client, stepStarted, step, event }) {
      stepStarted("write");
      await client.create(configMap("x"));
      step({ name: "write", duration: 1, result: "changed" });
      event({ type: "Normal", reason: "Wrote", message: "x" });
    },
  });
  const { metadata } = await box.create("a");
  await ran("a");
  await box.delete("a");
  await until("the removal", () => events.some(({ type }) => type === "removed"));

  const resource = { ...box.ref("a"), uid: metadata.uid };
  const { id: run } = runs[0];
  expect(events.filter((event) => event.resource)).toMatchObject(
    [
      { type: "queued", watch: box.gvk, reasons: [{ type: "created" }] },
      { type: "run-started", run, reasons: [{ type: "created" }] },
      { type: "step-started", run, name: "write" },
      { type: "api-call", run, source: "run", code: 201, target: { verb: "create", plural: "configmaps" } },
      { type: "step-ended", run, step: { result: "changed" } },
      { type: "run-event", run, event: { reason: "Wrote" } },
      { type: "run-ended", run, result: "succeeded", recovered: false, retries: false },
      { type: "removed" },
    ].map((event) => ({ ...event, resource })),
  );
  expect(events).toContainEqual(
    expect.objectContaining({ source: "operator", target: expect.objectContaining({ subresource: "status" }) }),
  );
  expect(JSON.parse(JSON.stringify(events))).toEqual(events);
});

test.concurrent.for([
  [
    "throws",
    () => {
      throw new Error("boom");
    },
  ],
  [
    "rejects",
    async () => {
      throw new Error("boom");
    },
  ],
])("an observer that %s harms nothing, and is reported", async ([, observe], context) => {
  const box = await sandbox(kind);
  const { ran, why, warnings } = await operate(context, box, { options: { observe } });
  await box.create("a").then(() => ran("a"));
  await box.patch("a", { spec: { size: 2 } }).then(() => ran("a", 2));
  expect(why("a").runs.map(({ result }) => result)).toEqual(["succeeded", "succeeded"]);
  expect(warnings()).toEqual([expect.stringContaining("An observer failed, which changes nothing else: boom")]);
});

test.concurrent("a watched Secret's values are masked from the start of its run", async (context) => {
  const box = await sandbox(kind);
  const { ran, why, lines } = await operate(context, box, {
    watch: { group: "", version: "v1", kind: "Secret", manageStatus: false },
    script({ object, log }) {
      log.info(atob(object.data.password));
      return { ok: false, permanent: true, message: `cannot use ${object.data.password}` };
    },
  });
  const metadata = { name: "a", namespace: box.namespace };
  await client.create({ apiVersion: "v1", kind: "Secret", metadata, stringData: { password: "battery-staple" } });
  await ran("a");
  expect(why("a").runs[0].message).toBe("cannot use ********");
  expect(lines.join()).not.toContain("battery-staple");
});

test.concurrent("a warning of the server that quotes a run's Secret is masked", async (context) => {
  const box = await sandbox(kind);
  const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "x" }, stringData: { key: "battery-staple" } };
  const script = ({ client }) => client.create({ ...secret, "battery-staple": "is no field" });
  const { ran, warnings } = await operate(context, box, { script });
  await box.create("a").then(() => ran("a"));
  expect(warnings()).toEqual([expect.stringContaining('The API server warns: unknown field "********"')]);
});
