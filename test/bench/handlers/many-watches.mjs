import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ControlPlane, until } from "@coxswain/core/testing";
import { execa } from "execa";
import { sumMetrics, usageOf } from "./arena.mjs";
import { contenders, TOOLS } from "./contenders.mjs";

const HANDLER = `import { defineHandler } from "@coxswain/runner-js";
export default defineHandler({ reconcile: ({ apply }): unknown => apply({ apiVersion: "v1", kind: "Secret" }) });`;
const OPEN_WATCHES = /^apiserver_longrunning_requests.*resource="secrets".*verb="WATCH"/;

/** One operator with `count` kinds. Each has a TypeScript file of its own, and one resource that owns a Secret. */
export async function manyWatches(count) {
  const plane = await ControlPlane.start({ binDir: join(TOOLS, "bin") });
  const cwd = await mkdtemp(join(tmpdir(), "coxswain-bench-"));
  let operator;
  try {
    const watchOf = async (_, index) => {
      const { group, version, apiVersion, kind } = await plane.defineKind({ kind: "Note" });
      await plane.client.create({ apiVersion, kind, metadata: { name: `note-${index}` } });
      await writeFile(join(cwd, `${index}.ts`), HANDLER);
      return { group, version, kind, handler: `./${index}.ts` };
    };
    await writeFile(
      join(cwd, "watches.yaml"),
      JSON.stringify(await Promise.all(Array.from({ length: count }, watchOf))),
    );

    const before = await sumMetrics(plane.client, OPEN_WATCHES);
    const [program, ...args] = contenders.coxswain();
    operator = execa(program, args, { cwd, env: { KUBECONFIG: plane.kubeconfig }, stdio: "ignore", reject: false });
    const secrets = () => plane.client.list({ apiVersion: "v1", kind: "Secret", namespace: "default" });
    await until("all Secrets", async () => (await secrets()).length === count);
    return { watchesOfSecrets: (await sumMetrics(plane.client, OPEN_WATCHES)) - before, ...usageOf(operator.pid) };
  } finally {
    operator?.kill("SIGKILL");
    await operator;
    await plane.stop();
    await rm(cwd, { recursive: true });
  }
}
