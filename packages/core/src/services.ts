import { setMaxListeners } from "node:events";
import { mkdir } from "node:fs/promises";
import { tmpdir } from "node:os";
import { resolve } from "node:path";
import type { Registry } from "prom-client";
import { GatewayProxy } from "./gateway/proxy.ts";
import type { GatewayScope } from "./gateway/scope.ts";
import { messageOf } from "./kube/api-error.ts";
import { Client } from "./kube/client.ts";
import { type Connection, connect } from "./kube/connection.ts";
import type { InformerHost } from "./kube/informer.ts";
import { loadClusterConfig } from "./kube/kubeconfig.ts";
import { rateLimiter, respectRetryAfter } from "./kube/throttle.ts";
import type { Transport } from "./kube/transport.ts";
import { type Leadership, soleReplica } from "./leadership/leadership.ts";
import type { RunnerHost } from "./model/contract.ts";
import type { OperatorOptions } from "./operator-options.ts";
import type { Stage } from "./reconcile/execute.ts";
import { type Logger, silentLogger } from "./support/logger.ts";
import { EventRecorder } from "./telemetry/events.ts";
import { History } from "./telemetry/history.ts";
import { Metrics } from "./telemetry/metrics.ts";
import { type RequestSource, requestCounter } from "./telemetry/request-metrics.ts";

/** What all watches of one operator share. */
export interface Services extends InformerHost {
  leadership: Leadership;
  events: EventRecorder;
  history: History;
  metrics: Metrics;
  operatorName: string;
  namespaces: string[];
  reconcilePeriod: number;
  gateway: Pick<GatewayScope, "upstream" | "discovery" | "injectOwner">;
  stage: Pick<Stage, "proxy" | "scratchDir">;
  runnerHost: Omit<RunnerHost, "watch">;
  /** Aborts at `hurry()`, when a stopping operator has no more time for retries. */
  closing: AbortSignal;
  hurry(): void;
  close(): Promise<void>;
}

const TEN_HOURS = 36_000_000;
// The operator's own requests are all safe to send again, so they need not wait out a dead connection.
const OWN_TIMEOUT = 15_000;
const unchanged = (next: Transport) => next;

/** Connects, starts the proxy, and fills in the defaults of the options. */
export async function openServices(options: OperatorOptions, registry: Registry): Promise<Services> {
  const { env = {}, log = silentLogger, name: operatorName = "coxswain", intercept = unchanged } = options;
  const cluster = options.cluster ?? loadClusterConfig(env);
  const scratchDir = resolve(options.scratchDir ?? tmpdir());
  // Handlers need no scratch files, and a run that does says so when it fails.
  await mkdir(scratchDir, { recursive: true, mode: 0o700 }).catch(() => {});

  const connection = connect(cluster, env);
  const count = requestCounter(registry, new URL(cluster.cluster.server).host);
  const limit = options.rateLimit ? rateLimiter(options.rateLimit) : unchanged;
  const direct = ({ transport }: Connection, source: RequestSource) => count(intercept(transport), source);
  const own = respectRetryAfter(limit(direct(connection, "operator")));
  const client = new Client((request) => own({ timeout: OWN_TIMEOUT, ...request }), undefined, cluster.namespace);
  const upstream = respectRetryAfter(limit(direct(connection, "run")));
  // Renewals must not draw one dead connection after another from a large pool.
  const leaseConnection = connect(cluster, env);
  const leaseClient = new Client(direct(leaseConnection, "operator"), undefined, cluster.namespace);
  const leadership = options.leadership?.({ client: leaseClient, log, metrics: registry }) ?? soleReplica;
  const events = new EventRecorder(client, log, operatorName);
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const proxy = new GatewayProxy(options.proxy?.allowAnonymous ? { transport: upstream } : undefined);
  await listen(proxy, options.proxy, log);

  return {
    log,
    client,
    leadership,
    events,
    operatorName,
    history: new History(),
    metrics: new Metrics(registry, options.resourceMetrics ?? false),
    namespaces: [...new Set(options.namespaces)],
    reconcilePeriod: options.reconcilePeriod ?? TEN_HOURS,
    idleTimeout: options.watchIdleTimeout ?? 60_000,
    gateway: { upstream, discovery: client.discovery, injectOwner: options.injectOwnerRef ?? true },
    stage: { proxy, scratchDir },
    runnerHost: { log, env, projectDir: resolve(options.projectDir ?? "."), scratchDir, metrics: registry },
    closing: closing.signal,
    hurry: () => closing.abort(),
    async close() {
      await Promise.all([events.close(), proxy.close()]);
      await Promise.all([connection.close(), leaseConnection.close()]);
    },
  };
}

async function listen(proxy: GatewayProxy, settings: OperatorOptions["proxy"], log: Logger): Promise<void> {
  const { port = 0, portIsOptional } = settings ?? {};
  try {
    await proxy.listen(port);
  } catch (cause) {
    if (!portIsOptional) throw new Error(`the proxy cannot listen on port ${port}: ${messageOf(cause)}`, { cause });
    await proxy.listen(0);
    log.info(`Port ${port} is taken, so the proxy listens at ${proxy.url}`);
  }
}
