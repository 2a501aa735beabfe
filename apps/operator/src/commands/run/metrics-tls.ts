import { existsSync, readFileSync, unwatchFile, watchFile } from "node:fs";
import type { RequestListener } from "node:http";
import { createSecureServer } from "node:http2";
import { createServer, type Server } from "node:https";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createSecureContext } from "node:tls";
import { type Logger, messageOf } from "@coxswain/core";
import { generate } from "selfsigned";

interface KeyPair {
  cert: string;
  key: string;
}

// Where controller-runtime looks, and so where existing Deployments mount their certificate.
const FOLDER = join(tmpdir(), "k8s-metrics-server", "serving-certs");
const FILES = { cert: join(FOLDER, "tls.crt"), key: join(FOLDER, "tls.key") };
const TEN_YEARS = 10 * 365 * 24 * 3_600_000;

/** An HTTPS server with the mounted certificate, read again when it is renewed, or else with a self-signed one. */
export async function createTlsServer(routes: RequestListener, { http2, log }: { http2?: boolean; log: Logger }) {
  const isMounted = existsSync(FILES.cert);
  const pair = isMounted ? readPair() : await createSelfSignedPair();
  const server = http2 ? createHttp2Server(pair, routes) : createServer(pair, routes);
  if (!isMounted) return server;
  const renew = () => {
    try {
      server.setSecureContext(readPair());
    } catch (error) {
      log.warn(`Keeping the last certificate for metrics: ${messageOf(error)}`);
    }
  };
  for (const file of Object.values(FILES)) {
    watchFile(file, { interval: 2000, persistent: false }, renew);
    server.on("close", () => unwatchFile(file, renew));
  }
  return server;
}

function readPair(): KeyPair {
  try {
    const pair = { cert: readFileSync(FILES.cert, "utf8"), key: readFileSync(FILES.key, "utf8") };
    createSecureContext(pair);
    return pair;
  } catch (cause) {
    throw new Error(`${FOLDER} has no usable tls.crt and tls.key: ${messageOf(cause)}`, { cause });
  }
}

async function createSelfSignedPair(): Promise<KeyPair> {
  const options = { keyType: "ec", algorithm: "sha256", notAfterDate: new Date(Date.now() + TEN_YEARS) } as const;
  const { cert, private: key } = await generate([{ name: "commonName", value: "localhost" }], options);
  return { cert, key };
}

/** Node's HTTP/2 server speaks the API of its HTTPS server, except in how it closes. */
function createHttp2Server(pair: KeyPair, routes: RequestListener): Server {
  const sockets = new Set<Socket>();
  const server = createSecureServer({ ...pair, allowHTTP1: true }) as unknown as Server;
  const close = server.close.bind(server);
  server.close = (callback) => close(callback) ?? server;
  server.closeAllConnections = () => {
    for (const socket of sockets) socket.destroy();
  };
  return server.on("request", routes).on("connection", (socket: Socket) => {
    sockets.add(socket.on("close", () => sockets.delete(socket)));
  });
}
