import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { describe, expect, test } from "vitest";
import { chooseProxy } from "../src/kube/http/site-proxy.ts";
import { makeCertificate } from "./support/certificate.ts";
import { echo, folderWith, listen, reach, serve, tls } from "./support/servers.ts";

const WATCH = { path: "/api/v1/pods?watch=1" };

describe("trust", () => {
  const noAuthority = { "certificate-authority": undefined };

  test("a server that nobody vouches for is refused, unless the kubeconfig says not to check", async () => {
    const { url, port } = await serve();
    await expect(reach(url, { cluster: noAuthority }).call()).rejects.toThrow(
      `the certificate of 127.0.0.1:${port} is not trusted: self-signed`,
    );
    const cluster = { ...noAuthority, "insecure-skip-tls-verify": true };
    expect(await reach(url, { cluster }).call()).toMatchObject({ url: "/version" });
  });

  test("the certificate must be for the server's name", async () => {
    const { url } = await serve();
    const named = (name: string) => reach(url, { cluster: { "tls-server-name": name } }).call();
    expect(await named("api.invalid")).toMatchObject({ url: "/version" });
    await expect(named("other.invalid")).rejects.toThrow("does not match");
  });

  test("the CA may be an intermediate, which vouches only for what it signed", async () => {
    const [ours, theirs] = await Promise.all(["ours", "theirs"].map((name) => makeCertificate(name, tls)));
    const { url } = await serve(echo, { pair: await makeCertificate("server", ours) });
    expect(await reach(url, { files: { "ca.crt": ours.cert } }).call()).toMatchObject({ url: "/version" });
    await expect(reach(url, { files: { "ca.crt": theirs.cert } }).call()).rejects.toThrow("is not trusted");
  });

  test("a rotated CA is read again, and not even a write fails", async () => {
    const { url, server } = await serve();
    const { call, dir } = reach(url);
    // A watch leaves no connection for ordinary requests, so those below need a handshake.
    await call(WATCH);
    const rotated = await makeCertificate("rotated");
    server.setSecureContext(rotated);
    await expect(call()).rejects.toThrow("is not trusted");
    writeFileSync(join(dir, "ca.crt"), rotated.cert);
    expect(await call({ method: "POST" })).toMatchObject({ url: "/version" });
  });

  test("the system's CAs count only when the kubeconfig names none", async () => {
    const { url } = await serve();
    const dir = folderWith({ "site.pem": tls.cert });
    for (const env of [{ SSL_CERT_FILE: join(dir, "site.pem") }, { SSL_CERT_DIR: `/absent:${dir}` }]) {
      expect(await reach(url, { cluster: noAuthority, env }).call()).toMatchObject({ url: "/version" });
    }
    const files = { "ca.crt": (await makeCertificate("other")).cert };
    await expect(reach(url, { files, env: { SSL_CERT_DIR: dir } }).call()).rejects.toThrow("is not trusted");
  });
});

describe("a proxy", () => {
  const relay = (socket, port: number) => pipeline(socket, connect(port, "127.0.0.1"), socket, () => {});

  test.for(["http", "https"])("that speaks %s carries requests and shared watches", async (scheme) => {
    const [{ port }, asked] = [await serve(echo, { streams: 9 }), []];
    const proxy = await listen(scheme === "http" ? createHttpServer() : createHttpsServer(tls));
    proxy.server.on("connect", ({ url, headers }, socket) => {
      asked.push([url, atob(headers["proxy-authorization"].split(" ")[1])]);
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      relay(socket, port);
    });
    const env = { HTTPS_PROXY: `${scheme}://me:p%40ss@127.0.0.1:${proxy.port}`, SSL_CERT_DIR: folderWith(tls) };
    const { call } = reach("https://api.invalid", { env });
    expect([(await call()).httpVersion, (await call(WATCH)).httpVersion]).toEqual(["1.1", "2.0"]);
    expect(asked).toEqual(Array(2).fill(["api.invalid:443", "me:p@ss"]));
  });

  test("that speaks socks5 is given the server's name", async () => {
    const { port } = await serve();
    let asked = "";
    const proxy = await listen(
      createServer(async (socket) => {
        await once(socket, "data");
        socket.write(Buffer.from([5, 0]));
        asked = String((await once(socket, "data"))[0]);
        socket.write(Buffer.from([5, 0, 0, 1, 127, 0, 0, 1, 0, 0]));
        relay(socket, port);
      }),
    );
    const cluster = { "proxy-url": `socks5://127.0.0.1:${proxy.port}` };
    expect(await reach("https://api.invalid", { cluster }).call()).toMatchObject({ host: "api.invalid" });
    expect(asked).toContain("api.invalid");
  });

  test("that refuses is named, without its password", async () => {
    const { server, port } = await listen(createHttpServer());
    server.on("connect", (_, socket) => socket.end("HTTP/1.1 403 Forbidden\r\n\r\n"));
    const { call } = reach("https://api.invalid", { env: { HTTPS_PROXY: `me:secret@127.0.0.1:${port}` } });
    await expect(call()).rejects.toMatchObject({
      message: `the proxy 127.0.0.1:${port} opened no tunnel to api.invalid:443: 403 Forbidden`,
    });
  });

  test.for([
    ["api.example.com", "", true],
    ["api.example.com", "*", false],
    ["api.example.com", "a.org, EXAMPLE.com", false],
    ["example.com", "example.com", false],
    ["example.com", ".example.com,*.example.com", true],
    ["api.example.com", "*.example.com", false],
    ["badexample.com", "example.com", true],
    ["api.example.com", "example.com:443", false],
    ["api.example.com:6443", "example.com:443,,:6443", true],
    ["10.96.0.1", "10.96.0.0/12", false],
    ["10.112.0.1", "10.96.0.0/12,10.0.0.0/99,0.1,x/8", true],
    ["10.96.0.1:6443", "10.96.0.1:6443", false],
    ["[fd00::1]", "fd00::/8", false],
    ["[fd00::1]", "fd00:0::1", false],
    ["[fd00::1]", "[fd00::1]:443", false],
    ["[fd00::1]", "[fd00::1]:80,10.0.0.0/8", true],
    ["localhost:6443", "", false],
    ["127.8.0.1", "", false],
    ["[::1]", "", false],
  ])("for %s with NO_PROXY=%s is used: %s", ([host, NO_PROXY, isUsed]) => {
    const proxy = chooseProxy(new URL(`https://${host}`), undefined, { HTTPS_PROXY: "proxy:3128", NO_PROXY });
    expect(proxy?.href).toBe(isUsed ? "http://proxy:3128/" : undefined);
  });

  test("comes from the kubeconfig, or else the variable of the server's scheme, upper case first", () => {
    const choose = (server: string, env: object, own?: string) => chooseProxy(new URL(server), own, env)?.hostname;
    expect(choose("https://localhost", { HTTPS_PROXY: "a", NO_PROXY: "*" }, "http://own")).toBe("own");
    expect(choose("https://x", { HTTPS_PROXY: "a", https_proxy: "b" })).toBe("a");
    expect(choose("http://x", { HTTPS_PROXY: "a", http_proxy: "b" })).toBe("b");
    expect(choose("https://x", { HTTP_PROXY: "a" })).toBeUndefined();
    expect(() => choose("https://x", { HTTPS_PROXY: "ftp://a" })).toThrow(
      "HTTPS_PROXY is not an http, https or socks5",
    );
  });
});
