import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rm, stat, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort } from "@coxswain/core/testing";
import { execa } from "execa";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { GatewayProxy } from "../../../packages/core/src/gateway/proxy.ts";
import { client, freshKind, sandbox, until } from "../support/cluster.ts";
import { configMap, operate, ownerNames, runOnly } from "./harness.ts";

let kind: Awaited<ReturnType<typeof freshKind>>;
const home = await mkdtemp(join(tmpdir(), "coxswain-test-"));
beforeAll(async () => {
  kind = await freshKind();
});
afterAll(() => rm(home, { recursive: true }));

/** Runs programs with the run's kubeconfig. */
const shell = async (run) => execa({ env: { KUBECONFIG: await run.kubeconfig(), HOME: home } });

async function credentialOf(run) {
  const { clusters, users } = JSON.parse(await readFile(await run.kubeconfig(), "utf8"));
  return { server: clusters[0].cluster.server, headers: { authorization: `Bearer ${users[0].user.token}` } };
}

describe.concurrent("clients", () => {
  test("kubectl creates owned objects in protobuf and JSON, and its edits are the run's own", async (context) => {
    const [box, other] = await Promise.all([sandbox(kind), sandbox(kind)]);
    const types = new Set();
    const intercept = (next) => (request) => types.add(request.headers?.["content-type"]) && next(request);
    const { ran, ignored, runs, why } = await operate(context, box, {
      options: { intercept },
      async script(run) {
        const $ = await shell(run);
        await $`kubectl create configmap typed --from-literal=a=1`;
        await $`kubectl create configmap far --namespace ${other.namespace}`;
        await $({ input: JSON.stringify(configMap("applied")) })`kubectl apply --validate=false -f -`;
        await $`kubectl patch configmap typed --type=json -p ${'[{"op":"add","path":"/data/b","value":"2"}]'}`;
        await $`kubectl label configmap typed x=y`;
      },
    });
    await box.create("a");
    await ran("a");
    expect(why("a").runs[0]).toMatchObject({ result: "succeeded" });
    await ignored("a", "own-write", 2);
    expect(runs).toHaveLength(1);
    expect(types).toContain("application/vnd.kubernetes.protobuf");
    expect([await ownerNames(box, "typed"), await ownerNames(box, "applied")]).toEqual([["a"], ["a"]]);
    expect((await box.read("ConfigMap", "typed")).data).toEqual({ a: "1", b: "2" });
    expect((await other.read("ConfigMap", "far")).metadata.annotations["operator-sdk/primary-resource"]).toBe(
      `${box.namespace}/a`,
    );
  });

  test("helm installs and upgrades a release", async (context) => {
    const box = await sandbox(kind);
    const chart = join(home, "chart");
    await mkdir(join(chart, "templates"), { recursive: true });
    await writeFile(join(chart, "Chart.yaml"), "apiVersion: v2\nname: shop\nversion: 1.0.0\n");
    await writeFile(
      join(chart, "templates/a.yaml"),
      JSON.stringify(configMap("charted", { size: "{{ .Values.size }}" })),
    );
    await runOnly(context, box, async (run) => {
      for (const size of [1, 2]) await (await shell(run))`helm upgrade --install shop ${chart} --set size=${size}`;
    });
    expect((await box.read("ConfigMap", "charted")).data).toEqual({ size: "2" });
    expect(await ownerNames(box, "charted")).toEqual(["a"]);
  });

  test("watches stream", async (context) => {
    const box = await sandbox(kind);
    await runOnly(context, box, async (run) => {
      const $ = (await shell(run))({ reject: false });
      const watching = $`kubectl get configmaps --watch --output=name`;
      await client.create(configMap("early", {}, { namespace: box.namespace }));
      const seen = [];
      for await (const line of watching) {
        if (seen.push(line) === 1) await client.create(configMap("late", {}, { namespace: box.namespace }));
        else watching.kill();
      }
      expect(seen).toEqual(["configmap/early", "configmap/late"]);
    });
  });
});

describe.concurrent("access", () => {
  test("only a live run can use the proxy, and its kubeconfig is private and goes with it", async (context) => {
    const box = await sandbox(kind);
    let seen: { file: string; mode: number; status: number; server: string; headers: Record<string, string> };
    await runOnly(context, box, async (run) => {
      const [file, credential] = [await run.kubeconfig(), await credentialOf(run)];
      const { status } = await fetch(`${credential.server}/version`, credential);
      seen = { ...credential, file, status, mode: (await stat(file)).mode & 0o777 };
    });
    await until("the kubeconfig to go", () => !existsSync(seen.file));
    expect(seen).toMatchObject({ status: 200, mode: 0o600 });
    for (const headers of [{}, seen.headers]) {
      expect(await (await fetch(`${seen.server}/version`, { headers })).json()).toMatchObject({
        kind: "Status",
        code: 401,
      });
    }
  });

  test("allowAnonymous lets anything in the pod use it", async (context) => {
    const port = await freePort();
    await operate(context, await sandbox(kind), { options: { proxy: { port, allowAnonymous: true } } });
    expect(await (await fetch(`http://127.0.0.1:${port}/version`)).json()).toMatchObject({ major: "1" });
  });

  test("is called localhost, unless somebody else answers to that name", async (context) => {
    const stranger = createServer().unref();
    context.onTestFinished(() => void stranger.close());
    const hasIpv6 = await once(stranger.listen(0, "::1"), "listening").catch(() => false);
    const hosts = [];
    for (const port of hasIpv6 ? [0, stranger.address().port] : [0]) {
      const proxy = new GatewayProxy();
      await proxy.listen(port);
      hosts.push(new URL(proxy.url).hostname);
      expect((await fetch(proxy.url)).status).toBe(401);
      await proxy.close();
    }
    expect(hosts).toEqual(hasIpv6 ? ["localhost", "127.0.0.1"] : ["localhost"]);
  });

  test("a taken port is an error only when it was asked for", async (context) => {
    const [port, box] = [await freePort(), await sandbox(kind)];
    await operate(context, box, { options: { proxy: { port } } });
    await expect(operate(context, box, { options: { proxy: { port } } })).rejects.toThrow(
      `cannot listen on port ${port}`,
    );
    const { lines } = await operate(context, box, { options: { proxy: { port, portIsOptional: true } } });
    expect(lines[0]).toContain(`Port ${port} is taken`);
  });

  test("what the proxy refuses is a Status", async (context) => {
    const box = await sandbox(kind);
    const answers = [];
    await runOnly(context, box, async (run) => {
      const { server, headers } = await credentialOf(run);
      const post = async (type, body) => {
        const init = { method: "POST", headers: { ...headers, "content-type": type }, body };
        const { kind, code } = await (
          await fetch(`${server}/api/v1/namespaces/${box.namespace}/configmaps`, init)
        ).json();
        answers.push(`${kind} ${code}`);
      };
      await post("application/json", Buffer.alloc(5 * 2 ** 20));
      await post("application/cbor", "x");
      await post("application/json", "{not json");
      for (const scheme of ["http", "https"]) {
        const elsewhere = `--server=${scheme}://127.0.0.1:${await freePort()}`;
        answers.push((await (await shell(run))({ reject: false })`kubectl get --raw /version ${elsewhere}`).stderr);
      }
    });
    expect(answers).toEqual([
      "Status 413",
      "Status 415",
      "Status 400",
      expect.stringContaining("reaches no other server"),
      expect.stringContaining("reaches no other server"),
    ]);
  });
});
