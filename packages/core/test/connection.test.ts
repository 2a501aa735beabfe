import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { Client, connect, loadClusterConfig } from "../src/index.ts";
import { inCluster } from "../src/kube/kubeconfig.ts";
import { rateLimiter, respectRetryAfter } from "../src/kube/throttle.ts";
import { selfSignedCertificate } from "./support/certificate.ts";

// A server that tells who called it, since the API server does not say how it was reached.
const tls = await selfSignedCertificate();
const revoked = new Set<string>();
const server = createServer(
  { ...tls, requestCert: true, rejectUnauthorized: false },
  ({ headers, socket, url }, response) => {
    response.statusCode = revoked.has(headers.authorization) ? 401 : 200;
    response.end(
      JSON.stringify({ url, ...headers, port: socket.remotePort, name: socket.getPeerCertificate().subject?.CN }),
    );
  },
);
await once(server.listen(0, "127.0.0.1"), "listening");
const root = mkdtempSync(join(tmpdir(), "kubeconfig-"));
afterAll(() => {
  server.close();
  rmSync(root, { recursive: true });
});

function project(user: object, files: Record<string, string> = {}, cluster: object = {}) {
  const dir = mkdtempSync(join(root, "case-"));
  const address = { server: `https://127.0.0.1:${server.address().port}/prefix/`, "certificate-authority": "ca.crt" };
  const config = JSON.stringify({
    "current-context": "c",
    contexts: [{ name: "c", context: { cluster: "c", user: "u", namespace: "shop" } }],
    clusters: [{ name: "c", cluster: { ...address, ...cluster } }],
    users: [{ name: "u", user }],
  });
  for (const [name, text] of Object.entries({ config, "ca.crt": tls.cert, ...files }))
    writeFileSync(join(dir, name), text);
  const env = { KUBECONFIG: join(dir, "config") };
  const connection = connect(loadClusterConfig(env), env);
  onTestFinished(() => connection.close());
  return { dir, env, call: () => new Client(connection.transport).request({ method: "GET", path: "/version" }) };
}

describe("credentials", () => {
  test("a token goes over pooled connections, under the server's path", async () => {
    const { call } = project({ token: "t", as: "viewer" });
    const answers = [];
    for (let i = 0; i < 6; i++) answers.push(await call());
    expect(answers[0]).toMatchObject({
      url: "/prefix/version",
      authorization: "Bearer t",
      "impersonate-user": "viewer",
    });
    expect(new Set(answers.map(({ port }) => port)).size).toBeLessThanOrEqual(2);
  });

  test("a token file is read again when its token is refused", async () => {
    const { call, dir } = project({ tokenFile: "token" }, { token: "first\n" });
    expect((await call()).authorization).toBe("Bearer first");
    writeFileSync(join(dir, "token"), "second");
    revoked.add("Bearer first");
    expect((await call()).authorization).toBe("Bearer second");
  });

  test("a client certificate is presented", async () => {
    const { cert, key } = await selfSignedCertificate("operator");
    const { call } = project({ "client-certificate": "cert", "client-key-data": btoa(key) }, { cert });
    expect((await call()).name).toBe("operator");
  });

  test("an exec plugin runs once for concurrent requests, is told about itself, and runs again on expiry", async () => {
    const script = `const { KUBERNETES_EXEC_INFO: info, EXPIRY } = process.env;
      fs.appendFileSync(process.argv[1], info + "\\n");
      console.log(JSON.stringify({ status: { token: "from-plugin", expirationTimestamp: EXPIRY } }));`;
    const calls = join(root, "calls");
    const env = [{ name: "EXPIRY", value: "2000-01-01T00:00:00Z" }];
    const apiVersion = "client.authentication.k8s.io/v1";
    const { call } = project({ exec: { apiVersion, command: process.execPath, args: ["-e", script, calls], env } });
    const infos = () =>
      readFileSync(calls, "utf8")
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line));
    expect((await Promise.all([call(), call(), call()]))[2].authorization).toBe("Bearer from-plugin");
    expect(infos()).toEqual([{ apiVersion, kind: "ExecCredential", spec: { interactive: false } }]);
    await call();
    expect(infos()).toHaveLength(2);
  });

  test("a plugin's failure names it, and never quotes its output", async () => {
    const script = "console.log('sec' + 'ret'); process.exitCode = 1";
    const error = await project({ exec: { command: process.execPath, args: ["-e", script] } })
      .call()
      .catch((each) => each);
    expect(error.message).toContain(`the credential plugin ${process.execPath} failed`);
    expect(error.message).not.toContain("secret");
  });

  test("a server that the kubeconfig does not vouch for is refused", async () => {
    await expect(project({}, {}, { "certificate-authority": undefined }).call()).rejects.toThrow("self-signed");
  });
});

describe("kubeconfigs", () => {
  test("are merged, the first definition winning", () => {
    const [one, two] = [project({ token: "one" }), project({ token: "two" })];
    const KUBECONFIG = [join(root, "absent"), one.env.KUBECONFIG, two.env.KUBECONFIG].join(delimiter);
    expect(loadClusterConfig({ KUBECONFIG })).toMatchObject({ user: { token: "one" }, namespace: "shop" });
  });

  test.for([
    ["current-context: gone\n", 'there is no context named "gone"'],
    ["", "no context is chosen"],
    ["users: [\n", "at line 2, column 1"],
  ])("%j is refused with its name", ([text, cause]) => {
    const KUBECONFIG = join(root, "bad");
    writeFileSync(KUBECONFIG, text);
    expect(() => loadClusterConfig({ KUBECONFIG })).toThrow(new RegExp(`^${KUBECONFIG}: .*${cause}`));
  });

  test("a pod needs none", () => {
    writeFileSync(join(root, "namespace"), "shop\n");
    expect(inCluster("fd00::1", "443", root)).toEqual({
      cluster: { server: "https://[fd00::1]:443", caFile: join(root, "ca.crt") },
      user: { tokenFile: join(root, "token") },
      namespace: "shop",
    });
  });
});

describe("load", () => {
  const answer = (status, headers = {}) => ({ status, headers, body: { resume() {} } });
  const useFakeTime = () => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
  };

  test("the rate limit lets a burst through, then spaces requests out", async () => {
    useFakeTime();
    const sentAt = [];
    const transport = rateLimiter({ qps: 10, burst: 2 })(async () => sentAt.push(performance.now()));
    const began = performance.now();
    for (let i = 0; i < 5; i++) void transport({});
    await vi.runAllTimersAsync();
    expect(sentAt.map((at) => at - began)).toEqual([0, 0, 100, 200, 300]);
  });

  test("a 429 is sent again after Retry-After, except an eviction's", async () => {
    useFakeTime();
    const next = vi
      .fn()
      .mockResolvedValueOnce(answer(429, { "retry-after": "7" }))
      .mockResolvedValue(answer(201));
    const response = respectRetryAfter(next)({ path: "/api/v1/pods" });
    await vi.advanceTimersByTimeAsync(6999);
    expect(next).toHaveBeenCalledTimes(1);
    await vi.advanceTimersByTimeAsync(1000);
    expect((await response).status).toBe(201);
    expect((await respectRetryAfter(async () => answer(429))({ path: "/api/v1/pods/x/eviction" })).status).toBe(429);
  });
});
