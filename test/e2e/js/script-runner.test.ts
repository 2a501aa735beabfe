import { resolve } from "node:path";
import { loadWatches } from "@coxswain/watches";
import { expect, test } from "vitest";
import plugin from "../../../examples/script-runner/script-runner.ts";
import { cluster, sandbox } from "../support/cluster.ts";

test("the example's script greets, and its text stays text", async () => {
  const projectDir = resolve(import.meta.dirname, "../../../examples/script-runner");
  const box = await sandbox();
  const [watch] = await loadWatches(`${projectDir}/watches.yaml`, { cwd: projectDir });
  const watches = [{ ...watch, ...box.gvk, runner: { ...watch.runner, name: plugin.name } }];
  await using _operator = await cluster.startOperator({ watches, runners: [plugin], projectDir });

  await box.create("hello", { to: '"$(id)" world' });
  expect((await box.reached("hello")).status).toMatchObject({ greeted: true });
  expect((await box.read("ConfigMap", "hello"))?.data).toEqual({ greeting: 'Hello, "$(id)" world' });
});
