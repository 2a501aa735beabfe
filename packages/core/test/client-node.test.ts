import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { CoreV1Api, KubeConfig } from "@kubernetes/client-node";
import { expect, onTestFinished, test } from "vitest";
import { GatewayProxy } from "../src/gateway/proxy.ts";
import { loadKubeConfig, toClusterConfig } from "../src/kube/client-node.ts";

function kubeConfigWith(user: object): KubeConfig {
  const kubeConfig = new KubeConfig();
  kubeConfig.loadFromOptions({
    clusters: [{ name: "a", server: "https://127.0.0.1:1", caData: "Y2E=" }],
    users: [
      { name: "a", ...user },
      { name: "b", token: "for-another-cluster" },
    ],
    contexts: [
      { name: "a", cluster: "a", user: "a", namespace: "shop" },
      { name: "b", cluster: "b", user: "b" },
    ],
    currentContext: "a",
  });
  return kubeConfig;
}

test.for([
  [{ token: "t" }, { authorization: "Bearer t" }],
  [{ username: "a", password: "b" }, { authorization: "Basic YTpi" }],
  [
    { certData: btoa("cert"), keyData: btoa("key") },
    { cert: Buffer.from("cert"), key: Buffer.from("key") },
  ],
])("a KubeConfig gives the credentials %j, whatever context it moves on to", async ([given, identity]) => {
  const kubeConfig = kubeConfigWith(given);
  const config = toClusterConfig(kubeConfig);
  kubeConfig.setCurrentContext("b");
  expect(config).toMatchObject({ cluster: { server: "https://127.0.0.1:1", caData: "Y2E=" }, namespace: "shop" });
  expect(await config.user.authenticate()).toEqual(identity);
  expect(toClusterConfig(config)).toBe(config);
});

test("an authenticator that was added to a KubeConfig is asked", async () => {
  const kubeConfig = kubeConfigWith({ authProvider: { name: "vault" }, impersonateUser: "viewer" });
  kubeConfig.addAuthenticator({
    isAuthProvider: (user) => user.authProvider.name === "vault",
    applyAuthentication: async (_, { headers }) => void Object.assign(headers, { Authorization: "Bearer fresh\n" }),
  });
  const { user } = toClusterConfig(kubeConfig);
  expect(await user.authenticate()).toEqual({ authorization: "Bearer fresh" });
  expect(user.impersonate).toEqual({ user: "viewer", groups: [] });
});

test("a KubeConfig that was never loaded is refused", () => {
  expect(() => toClusterConfig(new KubeConfig())).toThrow("it has no current context");
});

test("a run's kubeconfig serves the generated clients, until the run ends", async () => {
  const [proxy, run, dir] = [new GatewayProxy(), new AbortController(), mkdtempSync(join(tmpdir(), "client-node-"))];
  onTestFinished(() => proxy.close().then(() => rmSync(dir, { recursive: true })));
  await proxy.listen(0);
  const transport = async ({ path }) => ({
    status: 200,
    headers: { "content-type": "application/json" },
    body: Readable.from([Buffer.from(JSON.stringify({ data: { path } }))]),
  });
  writeFileSync(join(dir, "config"), proxy.admit({ transport, closed: run.signal }, "shop"));
  const core = (await loadKubeConfig(join(dir, "config"))).makeApiClient(CoreV1Api);
  const read = () => core.readNamespacedConfigMap({ namespace: "shop", name: "a" });
  expect((await read()).data).toEqual({ path: "/api/v1/namespaces/shop/configmaps/a" });
  run.abort();
  await expect(read()).rejects.toMatchObject({ code: 401 });
});
