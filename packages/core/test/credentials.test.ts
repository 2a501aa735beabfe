import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { text } from "node:stream/consumers";
import { isatty } from "node:tty";
import { execa } from "execa";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Client } from "../src/kube/client.ts";
import { connect } from "../src/kube/connection.ts";
import { inCluster, loadClusterConfig } from "../src/kube/kubeconfig.ts";
import { makeCertificate } from "./support/certificate.ts";
import { echo, folderWith, reach, serve, tls } from "./support/servers.ts";

vi.mock("execa", { spy: true });
vi.mock("node:tty", async (original) => ({ ...(await original()), isatty: vi.fn(() => false) }));

const refusing = (authorization: string) => (request, response) => {
  response.statusCode = request.headers.authorization === authorization ? 401 : 200;
  echo(request, response);
};

describe("stated credentials", () => {
  test("a token and a whole impersonation go with each request, under the server's path", async () => {
    const extra = { "example.com/team": ["a", "b"] };
    const user = { token: "t", as: "viewer", "as-uid": "7", "as-groups": ["x", "y"], "as-user-extra": extra };
    expect(await reach(`${(await serve()).url}/prefix/`, { user }).call()).toMatchObject({
      url: "/prefix/version",
      authorization: "Bearer t",
      "impersonate-user": "viewer",
      "impersonate-uid": "7",
      "impersonate-group": "x, y",
      "impersonate-extra-example.com%2fteam": "a, b",
    });
  });

  test("a token file is read again when its token is refused", async () => {
    const { url } = await serve(refusing("Bearer first"));
    const { call, dir } = reach(url, { user: { tokenFile: "token" }, files: { token: "first\n" } });
    await expect(call()).rejects.toMatchObject({ code: 401 });
    writeFileSync(join(dir, "token"), "second");
    expect((await call({ method: "POST" })).authorization).toBe("Bearer second");
  });

  test.for([
    ["POST", "services/web/proxy/orders", 1],
    ["DELETE", "pods/web:80/proxy", 1],
    ["GET", "services/web/proxy/orders", 2],
    ["POST", "configmaps", 2],
  ])("after a 401, %s %s has been sent %d times", async ([method, path, times]) => {
    const handle = vi.fn(refusing("Bearer t"));
    const { call } = reach((await serve(handle)).url, { user: { token: "t" } });
    await expect(call({ method, path: `/api/v1/namespaces/shop/${path}` })).rejects.toMatchObject({ code: 401 });
    expect(handle).toHaveBeenCalledTimes(times);
  });

  test("a client certificate is presented, and a renewed one takes its place for requests and watches", async () => {
    const [first, second] = await Promise.all([makeCertificate("first"), makeCertificate("second")]);
    const user = { "client-certificate": "cert", "client-key": "key" };
    const { call, dir } = reach((await serve(echo, { streams: 9 })).url, { user, files: first });
    const names = async () => [(await call()).name, (await call({ path: "/?watch=1" })).name];
    expect(await names()).toEqual(["first", "first"]);
    for (const [name, pem] of Object.entries(second)) writeFileSync(join(dir, name), pem);
    vi.setSystemTime(Date.now() + 61_000);
    onTestFinished(() => void vi.useRealTimers());
    expect(await names()).toEqual(["second", "second"]);
  });
});

describe("an exec plugin", () => {
  const apiVersion = "client.authentication.k8s.io/v1";
  const shell = (script: string, rest = {}) => ({ apiVersion, command: "/bin/sh", args: ["-c", script], ...rest });
  const print = (status = {}) => `echo '${JSON.stringify({ status: { token: "from-plugin", ...status } })}'`;

  test("runs once for concurrent requests, is told about itself, and runs again on expiry", async () => {
    const calls = join(folderWith({}), "calls");
    const script = `echo "$KUBERNETES_EXEC_INFO" >> "$CALLS"; ${print({ expirationTimestamp: "2000-01-01T00:00:00Z" })}`;
    const exec = shell(script, { env: [{ name: "CALLS", value: calls }] });
    const { call } = reach((await serve()).url, { user: { exec } });
    const infos = () => readFileSync(calls, "utf8").trim().split("\n");
    expect((await Promise.all([call(), call(), call()]))[2].authorization).toBe("Bearer from-plugin");
    expect(infos().map((line) => JSON.parse(line))).toEqual([
      { apiVersion, kind: "ExecCredential", spec: { interactive: false } },
    ]);
    await call();
    expect(infos()).toHaveLength(2);
  });

  test.for([
    [{ token: "t" }, { authorization: "Bearer t" }],
    [{ username: "a", password: "b" }, { authorization: "Basic YTpi" }],
    [{ "client-certificate-data": btoa(tls.cert), "client-key-data": btoa(tls.key) }, { name: "test" }],
  ])("gives way to stated credentials: %#", async ([stated, seen]) => {
    const { call } = reach((await serve()).url, { user: { ...stated, exec: shell("exit 1") } });
    expect(await call()).toMatchObject(seen);
  });

  test.for([
    [false, undefined, { stdin: "ignore", stderr: ["pipe", "inherit"], timeout: 60_000 }],
    [true, undefined, { stdin: "inherit", stderr: "inherit", timeout: undefined }],
    [true, "Never", { stdin: "ignore", stderr: "inherit" }],
  ])("can prompt (terminal: %s, interactiveMode: %s)", async ([hasTerminal, interactiveMode, given]) => {
    vi.mocked(isatty).mockReturnValue(hasTerminal);
    onTestFinished(() => void vi.mocked(isatty).mockReturnValue(false));
    await reach((await serve()).url, { user: { exec: shell(print(), { interactiveMode }) } }).call();
    const options = vi.mocked(execa).mock.lastCall[2];
    expect(options).toMatchObject(given);
    expect(JSON.parse(options.env.KUBERNETES_EXEC_INFO).spec.interactive).toBe(given.stdin === "inherit");
  });

  test.for([
    [shell("echo $((6 * 7))secret; exit 1"), "/bin/sh failed"],
    [shell("echo $((6 * 7))secret"), "/bin/sh printed no ExecCredential"],
    [shell("", { interactiveMode: "Always" }), "/bin/sh needs a terminal"],
    [{ command: "/absent/login", installHint: "Ask Ada." }, "/absent/login is not installed. Ask Ada."],
  ])("is named when it fails, and its output is never quoted: %#", async ([exec, cause]) => {
    const { call } = reach((await serve()).url, { user: { exec } });
    const { message } = await call().catch((error) => error);
    expect(message).toContain(`the credential plugin ${cause}`);
    expect(message).not.toContain("42secret");
  });

  test("ends with its connection", async () => {
    const began = join(folderWith({}), "began");
    const { call, close } = reach((await serve()).url, { user: { exec: shell(`: > ${began}; exec /bin/sleep 600`) } });
    const failure = call().catch((error) => error);
    await vi.waitUntil(() => existsSync(began), 30_000);
    await close();
    expect((await failure).message).toContain("was canceled");
  });
});

describe("an auth-provider", () => {
  const idToken = (seconds: number) =>
    [{}, { exp: Math.round(Date.now() / 1000) + seconds }, {}]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
  const userOf = (name: string, config: object) => ({ "auth-provider": { name, config } });

  test("oidc renews an expired token once for all connections, and stores the new ones for kubectl", async () => {
    const [fresh, grants] = [idToken(3600), []];
    const issuer = await serve(async (request, response) => {
      if (request.url !== "/token") return response.end(JSON.stringify({ token_endpoint: `${issuer.url}/token` }));
      grants.push([request.headers.authorization, await text(request)]);
      response.end(JSON.stringify({ id_token: fresh, refresh_token: "second" }));
    });
    const user = userOf("oidc", {
      "idp-issuer-url": issuer.url,
      "idp-certificate-authority-data": btoa(tls.cert),
      "client-id": "a",
      "client-secret": "b",
      "id-token": idToken(-1),
      "refresh-token": "first",
    });
    const { call, config, file } = reach((await serve()).url, { user });
    const other = connect(config);
    onTestFinished(other.close);
    const answers = await Promise.all([call(), new Client(other.transport).request({ method: "GET", path: "/" })]);
    expect(answers.map(({ authorization }) => authorization)).toEqual([`Bearer ${fresh}`, `Bearer ${fresh}`]);
    expect(grants).toEqual([["Basic YTpi", "grant_type=refresh_token&refresh_token=first&client_id=a"]]);
    const stored = loadClusterConfig({}, file).user.authProvider.config;
    expect(stored).toMatchObject({ "id-token": fresh, "refresh-token": "second", "client-secret": "b" });
  });

  test.for(["gcp", "azure"])("%s gives its token", async (name) => {
    const user = userOf(name, { "access-token": "t", expiry: "2999-01-01T00:00:00Z" });
    expect((await reach((await serve()).url, { user }).call()).authorization).toBe("Bearer t");
  });

  test("that cannot help says so, and an unknown one is refused", async () => {
    const { url } = await serve();
    const user = userOf("oidc", { "id-token": idToken(-1) });
    await expect(reach(url, { user }).call()).rejects.toThrow("oidc has no valid token");
    expect(() => reach(url, { user: userOf("ldap", {}) })).toThrow('config: the auth-provider "ldap" is not one of');
  });
});

describe("kubeconfigs", () => {
  test("are merged, the first definition winning", async () => {
    const { url } = await serve();
    const [one, two] = ["one", "two"].map((token) => reach(url, { user: { token } }));
    const KUBECONFIG = [join(one.dir, "absent"), one.file, two.file].join(delimiter);
    expect(loadClusterConfig({ KUBECONFIG })).toMatchObject({ user: { token: "one" }, namespace: "shop" });
  });

  test.for([
    ["current-context: gone\n", 'there is no context named "gone"'],
    ["", "no context is chosen"],
    ["users: [\n", "at line 2, column 1"],
  ])("%j is refused with its name", ([bad, cause]) => {
    const KUBECONFIG = join(folderWith({ bad }), "bad");
    expect(() => loadClusterConfig({ KUBECONFIG })).toThrow(new RegExp(`^${KUBECONFIG}: .*${cause}`));
  });

  test("a pod needs none", () => {
    const account = folderWith({ namespace: "shop\n" });
    expect(inCluster("fd00::1", "443", account)).toEqual({
      cluster: { server: "https://[fd00::1]:443", caFile: join(account, "ca.crt") },
      user: { tokenFile: join(account, "token") },
      namespace: "shop",
    });
  });
});
