import { describe, expect, test } from "vitest";
import { client, conditionOf, sandbox } from "../support/cluster.ts";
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

  test("get a KubeConfig that works with the project's own copy of the client", async () => {
    const box = await sandbox();
    const cwd = project({
      "watches.yaml": [{ ...box.gvk, handler: `${import.meta.dirname}/fixtures/client-node.ts` }],
    });
    await using _operator = await startOperator({ cwd });
    const { uid } = (await box.create("one")).metadata;
    await box.reached("one");
    expect((await box.read("ConfigMap", "one"))?.metadata.ownerReferences).toMatchObject([{ uid }]);
  });

  test("print no Secret, during a run or after it", async () => {
    const box = await sandbox();
    const cwd = project({
      "watches.yaml": [{ ...box.gvk, handler: "./widget.mjs" }],
      "widget.mjs": `export default { async reconcile({ name, namespace, get, apply, kubeConfig }) {
          const { data } = await get({ apiVersion: "v1", kind: "Secret", name: "read" });
          const password = atob(data.password);
          delete data.password;
          await apply({ apiVersion: "v1", kind: "Secret", stringData: { token: "secret-written" } });
          console.log("logged", password);
          process.stderr.write(Buffer.from("bytes " + password + "\\n"));

          if (name === "fetches") {
            const config = await kubeConfig();
            const url = config.getCurrentCluster().server + "/api/v1/namespaces/" + namespace + "/secrets/fetched";
            const answer = await fetch(url, { headers: { authorization: "Bearer " + config.getCurrentUser().token } });
            return console.log("fetched", atob((await answer.json()).data.password));
          }

          const timer = setInterval(async () => {
            const hasEnded = await get({ apiVersion: "v1", kind: "ConfigMap", name }).then(() => false, () => true);
            if (!hasEnded) return;
            clearInterval(timer);
            console.error("late", password, "secret-written");
            setTimeout(() => { throw new Error("thrown " + password); });
            throw new Error("rejected " + password);
          }, 50);
        } };`,
    });
    for (const name of ["read", "fetched"]) {
      const metadata = { name, namespace: box.namespace };
      await client.create({ apiVersion: "v1", kind: "Secret", metadata, stringData: { password: `secret-${name}` } });
    }
    await using operator = await startOperator({ cwd });
    await box.create("fetches");
    await box.reached("fetches");
    await box.create("lingers");
    await operator.logged("rejected ******** (widget.mjs:");
    await operator.logged("thrown ******** (widget.mjs:");
    for (const line of ["logged", "bytes", "fetched", "late ********"]) {
      await operator.until(line, () => operator.output().includes(`${line} ********\n`));
    }
    expect(operator.output()).not.toMatch(/secret-(read|written|fetched)/);
  });

  test("go on when one runs out of heap, and so does the operator", async () => {
    const [hungry, other] = await Promise.all([sandbox(), sandbox()]);
    const cwd = project({
      "watches.yaml": [other, hungry].map(({ gvk }) => ({ ...gvk, handler: "./widget.mjs", retry: { initial: "1h" } })),
      "widget.mjs": `export default { reconcile({ name }) { for (let list; name === "hungry"; ) list = { list }; } };`,
    });
    await using operator = await startOperator({ cwd, env: { NODE_OPTIONS: "--max-old-space-size=96" } });
    await hungry.create("hungry");
    expect(conditionOf(await hungry.reached("hungry", "Failure"), "Failure")?.message).toMatch(/memory/);
    await other.create("fine");
    await other.reached("fine");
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
