import { describe, expect, test } from "vitest";
import { sandbox } from "../support/cluster.ts";
import { coxswain, project, startOperator } from "../support/operator.ts";

describe.concurrent("handlers in the bundled operator", () => {
  test("need neither Python nor packages, and one that blocks costs no probe and no other resource", async () => {
    const box = await sandbox();
    const cwd = project({
      "watches.yaml": [{ ...box.gvk, handler: "./widget.ts" }],
      "widget.ts": `import { defineHandler } from "@coxswain/runner-js";
        export default defineHandler({
          reconcile({ name, status }) {
            while (name === "spins");
            void Promise.reject(new Error("too late"));
            status({ served: true });
          },
        });`,
    });
    await using operator = await startOperator({ cwd, env: { PATH: "" }, args: ["--graceful-shutdown-timeout=0s"] });
    await box.create("spins");
    await operator.until("the handler to spin", async () => (await box.get("spins"))?.status);
    await operator.logged("blocked its thread");
    expect((await operator.probe("/healthz")).status).toBe(200);

    await box.create("other");
    expect((await box.reached("other")).status).toMatchObject({ served: true });
    await operator.logged("too late (widget.ts:5)");
    expect(await operator.stop()).toBe(0);
  });

  test("one that fails to load is named at start, with its line", async () => {
    const cwd = project({
      "watches.yaml": [{ version: "v1", kind: "ConfigMap", handler: "./broken.ts" }],
      "broken.ts": "export default {\n  reconcile( {},\n};\n",
    });
    const off = ["--metrics-bind-address=0", "--health-probe-bind-address=0", "--proxy-port=0"];
    const { exitCode, all } = await coxswain(["run", ...off], { cwd, all: true });
    expect(all).toMatch(/broken\.ts failed to load: .*broken\.ts:3\)/);
    expect(exitCode).toBe(1);
  });
});
