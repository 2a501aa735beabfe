import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createSecureServer } from "node:http2";
import { createServer } from "node:https";
import type { Server, Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { Client } from "../../src/kube/client.ts";
import { connect } from "../../src/kube/connection.ts";
import { loadClusterConfig } from "../../src/kube/kubeconfig.ts";
import { makeCertificate } from "./certificate.ts";

export const tls = await makeCertificate();

/** Listens on loopback until the test ends. `sockets` has every connection that it ever accepted. */
export async function listen<T extends Server>(server: T) {
  const sockets: Socket[] = [];
  server.on("connection", (socket) => sockets.push(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const { port } = server.address();
  return { server, sockets, port, url: `https://127.0.0.1:${port}` };
}

/** Answers with how it was reached, which the API server does not tell. */
export function echo({ headers, socket, url, httpVersion }, response): void {
  response.end(JSON.stringify({ ...headers, url, httpVersion, name: socket.getPeerCertificate?.().subject?.CN }));
}

/** A server for what a real one cannot be made to do. It speaks HTTP/2 too if it has a limit of `streams`. */
export function serve(handle = echo, { streams = 0, pair = tls } = {}) {
  const options = { ...pair, ca: pair.cert, requestCert: true, rejectUnauthorized: false };
  const settings = { maxConcurrentStreams: streams };
  return listen(
    streams ? createSecureServer({ ...options, allowHTTP1: true, settings }, handle) : createServer(options, handle),
  );
}

/** A folder that lasts as long as the test. */
export function folderWith(files: Record<string, string>): string {
  const dir = mkdtempSync(join(tmpdir(), "coxswain-test-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(dir, name), text);
  return dir;
}

/** Connects to `server` through a kubeconfig file with these settings, beside which the `files` lie. */
export function reach(server: string, { user = {}, cluster = {}, files = {}, env = {} } = {}) {
  const kubeconfig = JSON.stringify({
    "current-context": "c",
    contexts: [{ name: "c", context: { cluster: "c", user: "u", namespace: "shop" } }],
    clusters: [{ name: "c", cluster: { server, "certificate-authority": "ca.crt", ...cluster } }],
    users: [{ name: "u", user }],
  });
  const dir = folderWith({ config: kubeconfig, "ca.crt": tls.cert, ...files });
  const file = join(dir, "config");
  const config = loadClusterConfig({}, file);
  const { transport, close } = connect(config, env);
  onTestFinished(close);
  const client = new Client(transport);
  return {
    dir,
    file,
    config,
    client,
    close,
    send: (request = {}) => transport({ method: "GET", path: "/version", ...request }),
    call: (request = {}) => client.request({ method: "GET", path: "/version", ...request }),
  };
}
