import { resolve } from "node:path";
import { type Logger, loadClusterConfig, type OperatorOptions } from "@coxswain/core";
import { loadProject, usesAnsible } from "../../project/load.ts";
import type { RunFlags } from "./command.ts";
import { chooseLeadership } from "./leadership.ts";

const PROXY_PORT = 8888;

/** Turns flags, environment and project into what core needs. */
export async function loadOperatorOptions(flags: RunFlags, log: Logger) {
  const project = await loadProject(flags, log);
  const { env } = project;
  const namespaces = [...new Set(env.WATCH_NAMESPACE?.split(",").map((name) => name.trim()))].filter(Boolean);
  return {
    ...project,
    log,
    leadership: chooseLeadership(flags, env),
    cluster: loadClusterConfig(env, flags.kubeconfig),
    name: flags.leaderElectionId || env.OPERATOR_NAME || undefined,
    namespaces: namespaces.length > 0 ? namespaces : undefined,
    scratchDir: flags.scratchDir && resolve(flags.scratchDir),
    reconcilePeriod: flags.reconcilePeriod,
    maxConcurrentReconciles: flags.maxConcurrentReconciles,
    resourceMetrics: flags.resourceMetrics,
    resyncCountsAsRequeue: project.watches.some((watch) => watch.enabled && usesAnsible(watch)),
    injectOwnerRef: flags.injectOwnerRef,
    shutdownTimeout: flags.gracefulShutdownTimeout,
    rateLimit: flags.kubeApiQps > 0 ? { qps: flags.kubeApiQps, burst: flags.kubeApiBurst } : undefined,
    proxy: {
      port: flags.proxyPort ?? PROXY_PORT,
      portIsOptional: flags.proxyPort === undefined,
      allowAnonymous: flags.proxyAllowAnonymous,
    },
  } satisfies OperatorOptions;
}
