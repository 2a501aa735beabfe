import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadClusterConfig } from "@coxswain/core";
import { describe, expect, type TestContext, test } from "vitest";
import { configMap, operate } from "../core/harness.ts";
import { client, cluster, sandbox, until } from "../support/cluster.ts";
import { project } from "../support/operator.ts";
import { FaultyLink } from "./support/link.mjs";
import { seeded } from "./support/random.mjs";
import { ledgerKind, rig } from "./support/rig.ts";

const kind = await ledgerKind();

/** For an operator in this process, since no flag shortens the wait for a silent watch. */
async function impatient(context: TestContext) {
  const box = await sandbox(kind);
  const link = await FaultyLink.open(cluster.config);
  const config = loadClusterConfig({}, link.writeKubeconfig(join(project(), "kubeconfig"), box.namespace));
  context.onTestFinished(() => link.close());
  return { box, link, options: { cluster: config, watchIdleTimeout: 3000 } };
}

describe.concurrent("a faulty link", () => {
  const storms = {
    "429": [429, 429, 429, undefined],
    "500, resets and lost answers": [500, 500, 503, "reset", "lose-answer", undefined],
  };
  test.for(Object.entries(storms))("a storm of %s loses no change", async ([, faults], context) => {
    const world = await rig(context, kind);
    const { link } = await world.start();
    await world.populate();
    const random = seeded(7);
    let requests = 0;
    link.fault = () => {
      requests++;
      return faults[random(faults.length)];
    };
    link.cut();
    await world.disturb();
    await until("the storm to have been felt", () => requests >= 40);
    link.fault = () => undefined;
    await world.settled();
  });

  test("an outage shows in /readyz, and its changes are caught up", async (context) => {
    const world = await rig(context, kind);
    const operator = await world.start();
    await world.populate();
    operator.link.fault = () => "reset";
    operator.link.cut();
    await until("/readyz to fail", async () => (await operator.probe("/readyz")).status === 503);
    expect((await operator.probe("/healthz")).status).toBe(200);
    await world.disturb();
    operator.link.fault = () => undefined;
    await world.settled();
    await until("/readyz to pass", async () => (await operator.probe("/readyz")).ok);
  });

  test("silent watches are opened again", async (context) => {
    const { box, link, options } = await impatient(context);
    const { ran, runsOf } = await operate(context, box, {
      watch: { finalizer: { name: "test.example.com/cleanup" } },
      script: (run) => run.finalizing || run.client.apply(configMap(run.object.metadata.name)),
      options,
    });
    await Promise.all(["edited", "deleted", "stripped"].map((name) => box.create(name).then(() => ran(name))));

    link.silence();
    await box.patch("edited", { spec: { value: 1 } });
    await box.delete("deleted");
    await client.delete({ ...box.ref("stripped"), apiVersion: "v1", kind: "ConfigMap" });

    await Promise.all([box.reached("edited"), box.gone("deleted")]);
    await until("the dependent to be restored", () => box.read("ConfigMap", "stripped"));
    expect(runsOf("deleted").at(-1)?.finalizing).toBe(true);
  });

  test("requests get past a pool of connections that have all gone silent", async (context) => {
    const { box, link, options } = await impatient(context);
    const { ran } = await operate(context, box, { options });
    const names = Array.from({ length: 16 }, (_, index) => `item-${index}`);
    await Promise.all(names.map((name) => box.create(name).then(() => ran(name))));

    link.silence({ all: true });
    await box.patch("item-0", { spec: { value: 1 } });
    await box.reached("item-0");
  });

  test("a rotated token is picked up", async (context) => {
    const world = await rig(context, kind);
    const { token } = await cluster.serviceAccount(world.namespace, "operator");
    await cluster.install({
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "RoleBinding",
      metadata: { name: "operator", namespace: world.namespace },
      roleRef: { kind: "ClusterRole", name: "cluster-admin" },
      subjects: [{ kind: "ServiceAccount", name: "operator" }],
    });
    const tokenFile = join(world.cwd, "token");
    writeFileSync(tokenFile, token);
    const { link } = await world.start({ user: { tokenFile } });
    await world.populate();

    writeFileSync(tokenFile, `${cluster.config.user.token}\n`);
    link.fault = ({ headers }) => headers.authorization === `Bearer ${token}` && 401;
    link.cut();
    await world.disturb();
    await world.settled();
  });

  test("a resource that is deleted and made again unseen is a new one", async (context) => {
    const world = await rig(context, kind);
    const { link } = await world.start();
    await world.create("phoenix", { value: "old" });
    await world.settled();
    link.fault = () => "reset";
    link.cut();
    // As an impatient administrator would.
    await client.patch(world.ref("phoenix"), { metadata: { finalizers: null } });
    await world.delete("phoenix");
    const { metadata } = await world.create("phoenix", { value: "new" });
    link.fault = () => undefined;

    await world.noted({ uid: metadata.uid, ok: true });
    expect(world.ledger.entries({ uid: metadata.uid })[0].reasons).toContain("created");
    await world.delete("phoenix");
    await world.noted({ uid: metadata.uid, finalizing: true, ok: true });
    expect(world.ledger.overlaps()).toEqual([]);
  });
});
