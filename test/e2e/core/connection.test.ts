import { gunzipSync } from "node:zlib";
import { Client, connect } from "@coxswain/core";
import { CoreV1Api, KubeConfig, Watch } from "@kubernetes/client-node";
import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { readBody } from "../../../packages/core/src/kube/transport.ts";
import { client, cluster, freshKind, sandbox, until } from "../support/cluster.ts";
import { configMap, operate, ownerNames, runOnly } from "./harness.ts";

const kind = await freshKind();

describe.concurrent("@kubernetes/client-node", () => {
  test("an operator takes its KubeConfig", async (context) => {
    const [box, kubeConfig] = [await sandbox(kind), new KubeConfig()];
    kubeConfig.loadFromFile(cluster.kubeconfig);
    await operate(context, box, { options: { cluster: kubeConfig } });
    await box.create("a");
    expect((await box.reached("a")).metadata.name).toBe("a");
  });

  test("a run gives one, whose writes are owned, whose watches stream, and which ends with the run", async (context) => {
    const box = await sandbox(kind);
    const { namespace } = box;
    let core: CoreV1Api;
    await runOnly(context, box, async (run) => {
      const kubeConfig = await run.kubeConfig();
      core = kubeConfig.makeApiClient(CoreV1Api);
      const seen = [];
      const path = `/api/v1/namespaces/${namespace}/configmaps`;
      const note = (_, { metadata }) => seen.push(metadata.name);
      const watch = await new Watch(kubeConfig).watch(path, {}, note, () => {});
      await core.createNamespacedConfigMap({ namespace, body: configMap("made") });
      await until("the watch to show it", () => seen.includes("made"));
      watch.abort();
    });
    expect(await ownerNames(box, "made")).toEqual(["a"]);
    await box.reached("a");
    await expect(core.listNamespacedConfigMap({ namespace })).rejects.toMatchObject({ code: 401 });
  });
});

describe.concurrent("the API server", () => {
  test("knows every part of an impersonation", async (context) => {
    const impersonate = {
      user: "ada",
      uid: "7",
      groups: ["system:masters"],
      extra: { "example.com/a(b)": ["x", "y"] },
    };
    const { transport, close } = connect({ ...cluster.config, user: { ...cluster.config.user, impersonate } });
    context.onTestFinished(close);
    const review = { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview", metadata: {} };
    const { status } = await new Client(transport).create(review);
    expect(status.userInfo).toMatchObject({ username: "ada", uid: "7", extra: impersonate.extra });
  });

  test("compresses a large list, which arrives plain", async () => {
    const namespace = await cluster.createNamespace();
    const data = { text: "é".repeat(200_000) };
    await client.create(configMap("large", data, { namespace }));
    const request = {
      method: "GET",
      path: `/api/v1/namespaces/${namespace}/configmaps?fieldSelector=metadata.name=large`,
    };
    const packed = await client.transport({ ...request, headers: { "accept-encoding": "gzip" } });
    expect(JSON.parse(String(gunzipSync(await readBody(packed.body)))).items[0].data).toEqual(data);
    expect((await client.request(request)).items[0].data).toEqual(data);
  });

  test("has its warnings logged once, and shown to a run's programs each time", async (context) => {
    const box = await sandbox(kind);
    const shown = [];
    const { ran, warnings } = await operate(context, box, {
      async script(run) {
        const $ = execa({ env: { KUBECONFIG: await run.kubeconfig() } });
        const path = `/api/v1/namespaces/${box.namespace}/configmaps?fieldValidation=Warn`;
        for (const name of ["one", "two"]) {
          const input = JSON.stringify({ ...configMap(name), odd: 1 });
          shown.push((await $({ input })`kubectl create --raw ${path} -f -`).stderr);
        }
      },
    });
    await box.create("a");
    await ran("a");
    expect(shown).toEqual(Array(2).fill('Warning: unknown field "odd"'));
    expect(warnings()).toEqual([expect.stringContaining('The API server warns: unknown field "odd"')]);
  });
});
