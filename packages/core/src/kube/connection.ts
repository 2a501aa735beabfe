import { PassThrough } from "node:stream";
import { Agent, type Dispatcher, ProxyAgent } from "undici";
import { type Credential, Credentials, fromFileOrData } from "./credentials.ts";
import type { ClusterConfig, Environment } from "./kubeconfig.ts";
import { type ApiRequest, type ApiResponse, LONGEST_ANSWER, type Transport } from "./transport.ts";

export interface Connection {
  transport: Transport;
  close(): Promise<void>;
}

// When one pooled connection has died unannounced, as behind a restarted load balancer, so have the others.
const SUSPICIOUS_SILENCE = 5000;
const STREAMS = /[?&](watch|follow)=(?!false|0)|\/watch\//i;

/** Pooled connections to an API server, with credentials that renew themselves. */
export function connect(config: ClusterConfig, env: Environment = {}): Connection {
  const server = new URL(config.cluster.server);
  const prefix = server.pathname.replace(/\/$/, "");
  const credentials = new Credentials(config, env);
  const { impersonate } = config.user;
  const identity = impersonate && { "impersonate-user": impersonate.user, "impersonate-group": impersonate.groups };
  const pools = new Set<Promise<Dispatcher>>();
  let isClosed = false;
  let current: { pool: Promise<Dispatcher>; cert: string } | undefined;

  /** A client certificate belongs to a connection, so a new one needs a new pool. */
  function poolFor(credential: Credential): Promise<Dispatcher> {
    if (isClosed) throw new Error("the connection has been closed");
    const cert = String(credential.cert);
    if (current?.cert === cert) return current.pool;
    if (current) retire(current.pool);
    const pool = createPool(config, credential);
    pools.add(pool);
    pool.catch(() => retire(pool));
    current = { pool, cert };
    return pool;
  }

  /** Later requests get new connections. Those under way, watches among them, run on. */
  function retire(pool: Promise<Dispatcher>): void {
    if (current?.pool !== pool) return;
    current = undefined;
    const forget = () => pools.delete(pool);
    pool.then((dispatcher) => dispatcher.close()).then(forget, forget);
  }

  async function send(request: ApiRequest, credential: Credential): Promise<ApiResponse> {
    const chosen = poolFor(credential);
    const pool = await chosen;
    request.beforeSend?.();
    const { upgrade, connection: _, ...given } = request.headers ?? {};
    const { authorization } = credential;
    const headers = { accept: "application/json", "user-agent": "coxswain", ...given, ...identity, authorization };
    const { method, signal, body } = request;
    const options = { origin: server.origin, path: prefix + request.path, method, headers, signal };
    if (upgrade) return upgradeThrough(pool, { ...options, upgrade });
    const limits = {
      headersTimeout: request.timeout ?? LONGEST_ANSWER,
      bodyTimeout: STREAMS.test(request.path) ? 0 : LONGEST_ANSWER,
    };
    const suspicion = setTimeout(retire, SUSPICIOUS_SILENCE, chosen);
    const response = await pool.request({ ...options, ...limits, body }).finally(() => clearTimeout(suspicion));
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
      isClosed = true;
      await Promise.allSettled([...pools].map(async (pool) => (await pool).destroy()));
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
