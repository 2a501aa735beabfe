import { ControlPlane, until } from "@coxswain/core/testing";
import handlers from "@coxswain/runner-js";
import { loadWatches } from "@coxswain/watches";
import { expect, test } from "vitest";

const here = import.meta.dirname;

test("the sample gets its Deployment", { timeout: 180_000 }, async () => {
  await using plane = await ControlPlane.start();
  await plane.install([`${here}/crd.yaml`, `${here}/sample.yaml`]);
  const watches = await loadWatches(`${here}/watches.yaml`, { cwd: here });
  await using _operator = await plane.startOperator({ watches, runners: [handlers] });

  const blog = { apiVersion: "apps/v1", kind: "Deployment", name: "blog" };
  expect(await until("the Deployment", () => plane.client.get(blog))).toMatchObject({ spec: { replicas: 2 } });
});
