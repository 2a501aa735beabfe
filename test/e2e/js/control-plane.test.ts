import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { Client, connect } from "@coxswain/core";
import { Cluster, ControlPlane } from "@coxswain/core/testing";
import { execa } from "execa";
import { expect, test } from "vitest";
import { client, cluster, sandbox, until } from "../support/cluster.ts";

test.concurrent("keeps its data over a restart, forgets its history when compacted, and leaves nothing", async () => {
  await using plane = await ControlPlane.start();
  const settings = { apiVersion: "v1", kind: "ConfigMap", name: "settings" };
  expect(() => plane.pods).toThrow("start it with { pods: true }");
  expect(await plane.client.list({ apiVersion: "v1", kind: "Node" })).toEqual([]);
  const [first] = await plane.install({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "settings" } });
  await plane.client.patch(settings, { data: { a: "1" } });

  await plane.stopApiServer();
  await expect(plane.client.get(settings)).rejects.toThrow();
  await plane.compact();
  await plane.startApiServer();

  expect(await plane.client.get(settings)).toMatchObject({ data: { a: "1" } });
  const path = `/api/v1/configmaps?resourceVersionMatch=Exact&resourceVersion=${first.metadata.resourceVersion}`;
  await expect(plane.client.request({ method: "GET", path })).rejects.toMatchObject({ code: 410 });

  await plane.stop();
  expect(existsSync(dirname(plane.kubeconfig))).toBe(false);
});

test.concurrent("ends, and removes its data, when the process that started it is killed", async () => {
  const parent = execa("jiti", [`${import.meta.dirname}/fixtures/orphan.ts`], { preferLocal: true, reject: false });
  const { value: kubeconfig } = await parent[Symbol.asyncIterator]().next();
  await using orphan = new Cluster(kubeconfig);
  const version = () => orphan.client.request({ method: "GET", path: "/version" });
  expect(await version()).toMatchObject({ major: "1" });
  parent.kill("SIGKILL");
  await until("the API server to end", () =>
    version().then(
      () => false,
      (error) => error.code === "ECONNREFUSED",
    ),
  );
  await until("the data to go", () => !existsSync(dirname(kubeconfig)));
});

test.concurrent("a server that cannot start is reported with its log", async () => {
  await expect(ControlPlane.start({ apiServerFlags: { colour: "red" } })).rejects.toThrow(/unknown flag: --colour/);
});

test.concurrent("a service account has only the rights that it is given", async () => {
  const { config } = await cluster.serviceAccount(await cluster.createNamespace(), "nobody");
  const connection = connect(config);
  const secrets = new Client(connection.transport).list({ apiVersion: "v1", kind: "Secret" });
  await expect(secrets).rejects.toMatchObject({ code: 403, message: expect.stringContaining(":nobody") });
  await connection.close();
});

test.concurrent("the shared control plane serves new kinds and collects garbage", async () => {
  const box = await sandbox();
  expect(await box.create("one", { size: 1 })).toMatchObject({ spec: { size: 1 } });
  const type = { apiVersion: "v1", kind: "ConfigMap" };
  const owner = await client.create({ ...type, metadata: { name: "owner", namespace: box.namespace } });
  const ownerReferences = [{ ...type, name: "owner", uid: owner.metadata.uid }];
  await client.create({ ...type, metadata: { name: "owned", namespace: box.namespace, ownerReferences } });
  await client.delete({ ...type, name: "owner", namespace: box.namespace });
  await until("the dependent to go", async () => !(await box.read("ConfigMap", "owned")));
});
