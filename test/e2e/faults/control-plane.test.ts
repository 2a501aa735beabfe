import { ControlPlane, until } from "@coxswain/core/testing";
import { afterAll, expect, test } from "vitest";
import { rig } from "./support/rig.ts";

// Without the watch cache, an old version is looked for in etcd and found to be compacted.
const cluster = await ControlPlane.start({ apiServerFlags: { "watch-cache": false } });
afterAll(() => cluster.stop());
const { client } = cluster;
const kind = await cluster.defineKind({ kind: "Widget" });

test("changes that etcd has compacted away are found by listing again", async (context) => {
  const world = await rig(context, kind, { cluster });
  const { link } = await world.start();
  await world.create("untouched");
  await world.populate();
  link.fault = () => "reset";
  link.cut();
  await world.disturb();
  await cluster.compact();

  const lists = new Set<string>();
  link.fault = ({ url }) => void (url.includes("limit=") && lists.add(url.replace(/^.*\/|\?.*/g, "")));
  await world.settled();
  expect([...lists].sort()).toEqual(["configmaps", "widgets"]);
  expect(world.ledger.entries({ name: "untouched", event: "start" })).toHaveLength(1);
});

test("the API server crashes during a run and comes back", async (context) => {
  const world = await rig(context, kind, { cluster });
  const operator = await world.start({ args: ["--leader-elect", "--leader-election-id=test"] });
  await world.populate();
  const release = world.ledger.hold("interrupted");
  await world.create("interrupted");
  await world.noted({ name: "interrupted" });

  await cluster.stopApiServer();
  release();
  await world.noted({ name: "interrupted", ok: false });
  await cluster.startApiServer();
  await world.disturb();
  await world.settled();
  await until("/readyz to pass", async () => (await operator.probe("/readyz")).ok);
});

test("a CRD comes late, goes with its resources, and comes again", async (context) => {
  const group = "late.example.com";
  const late = { ...kind, group, apiVersion: `${group}/v1` };
  const definition = { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" };
  const world = await rig(context, late, { cluster });
  const operator = await world.start({ waitFor: "/healthz" });
  await operator.readiness("is its CRD installed?");

  await cluster.defineKind({ group, kind: kind.kind });
  await world.create("first");
  await world.settled();

  await client.delete({ ...definition, name: `${kind.plural}.${group}` });
  await world.noted({ name: "first", finalizing: true, ok: true });
  await operator.readiness("is its CRD installed?");
  await until(
    "the CRD to be gone",
    async () => !(await client.get({ ...definition, name: `${kind.plural}.${group}` })),
  );

  await cluster.defineKind({ group, kind: kind.kind });
  await world.create("second");
  await world.settled();
  await operator.readiness("ok");
});

test("a dead aggregated API harms nothing else", async (context) => {
  const group = "dead.example.com";
  const service = { name: "missing", namespace: "default" };
  await cluster.install({
    apiVersion: "apiregistration.k8s.io/v1",
    kind: "APIService",
    metadata: { name: `v1.${group}` },
    spec: { group, version: "v1", service, insecureSkipTLSVerify: true, groupPriorityMinimum: 100, versionPriority: 1 },
  });
  const discovery = () => client.request({ method: "GET", path: `/apis/${group}/v1` }).catch(({ code }) => code);
  await until("the API to be listed and dead", async () => (await discovery()) === 503);

  const world = await rig(context, kind, { cluster });
  await world.start();
  await world.populate();
  await world.disturb();
  await world.settled();
});
