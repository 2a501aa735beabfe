import { PassThrough } from "node:stream";
import { Agent, type Dispatcher, ProxyAgent } from "undici";
import { type Credential, Credentials, fromFileOrData } from "./credentials.ts";
import type { ClusterConfig, Environment } from "./kubeconfig.ts";
import type { ApiRequest, ApiResponse, Transport } from "./transport.ts";

export interface Connection {
  transport: Transport;
  close(): Promise<void>;
}

// The API server ends an ordinary request after 60 s, so more silence than this is a dead connection.
const SILENCE_LIMIT = 70_000;
const STREAMS = /[?&](watch|follow)=(?!false|0)|\/watch\//i;

/** Pooled connections to an API server, with credentials that renew themselves. */
export function connect(config: ClusterConfig, env: Environment = {}): Connection {
  const server = new URL(config.cluster.server);
  const prefix = server.pathname.replace(/\/$/, "");
  const credentials = new Credentials(config, env);
  const { impersonate } = config.user;
  const identity = impersonate && { "impersonate-user": impersonate.user, "impersonate-group": impersonate.groups };
  const pools = new Map<string, Promise<Dispatcher>>();

  /** A client certificate belongs to a connection, so a new one needs a new pool. Old watches run on. */
  function poolFor(credential: Credential): Promise<Dispatcher> {
    const id = String(credential.cert);
    const pool = pools.get(id) ?? createPool(config, credential);
    if (!pools.has(id)) {
      pools.set(id, pool);
      pool.catch(() => pools.delete(id));
    }
    return pool;
  }

  async function send(request: ApiRequest, credential: Credential): Promise<ApiResponse> {
    const pool = await poolFor(credential);
    const { upgrade, connection: _, ...given } = request.headers ?? {};
    const { authorization } = credential;
    const headers = { accept: "application/json", "user-agent": "coxswain", ...given, ...identity, authorization };
    const { method, signal, body } = request;
    const options = { origin: server.origin, path: prefix + request.path, method, headers, signal };
    if (upgrade) return upgradeThrough(pool, { ...options, upgrade });
    const bodyTimeout = STREAMS.test(request.path) ? 0 : SILENCE_LIMIT;
    const response = await pool.request({ ...options, body, headersTimeout: SILENCE_LIMIT, bodyTimeout });
    // Destroying an unread body emits an error, which would otherwise end the process.
    response.body.on("error", () => {});
    return { status: response.statusCode, headers: response.headers, body: response.body };
  }

  return {
    async transport(request) {
      const credential = await credentials.get();
      const response = await send(request, credential);
      if (response.status !== 401) return response;
      response.body.destroy();
      credentials.discard(credential);
      return send(request, await credentials.get());
    },
    async close() {
      await Promise.allSettled([...pools.values()].map(async (pool) => (await pool).destroy()));
    },
  };
}

async function createPool({ cluster }: ClusterConfig, { cert, key }: Credential): Promise<Dispatcher> {
  const ca = await fromFileOrData(cluster.caFile, cluster.caData);
  const tls = { ca, cert, key, rejectUnauthorized: !cluster.skipTLSVerify, servername: cluster.tlsServerName };
  const options = { keepAliveTimeout: 30_000, allowH2: false };
  return cluster.proxyUrl
    ? new ProxyAgent({ ...options, uri: cluster.proxyUrl, requestTls: tls })
    : new Agent({ ...options, connect: tls });
}

/** undici's own `upgrade` drops the answer when the server refuses, and clients need that Status. */
function upgradeThrough(pool: Dispatcher, options: Dispatcher.DispatchOptions): Promise<ApiResponse> {
  return new Promise((resolve, reject) => {
    const refusal = new PassThrough().on("error", () => {});
    pool.dispatch(options, {
      onRequestStart() {},
      onRequestUpgrade: (_, status, headers, socket) => resolve({ status, headers, body: socket }),
      onResponseStart: (_, status, headers) => resolve({ status, headers, body: refusal }),
      onResponseData: (_, chunk) => void refusal.write(chunk),
      onResponseEnd: () => void refusal.end(),
      onResponseError(_, error) {
        refusal.destroy(error);
        reject(error);
      },
    });
  });
}
