import { createServer } from "node:http";
import type { ClusterConfig, Environment, Logger } from "@coxswain/core";
import type { Registry } from "prom-client";
import { type Listener, listen, metricsReply, router } from "../../http/serve.ts";
import type { RunFlags } from "./command.ts";

export async function serveMetrics(
  flags: RunFlags,
  metrics: Registry,
  _host: { cluster: ClusterConfig; env: Environment; log: Logger },
): Promise<Listener | undefined> {
  if (flags.metricsSecure || flags.metricsRequireRbac) {
    throw new Error("--metrics-secure and --metrics-require-rbac are not supported yet");
  }
  if (!flags.metricsBindAddress) return undefined;
  const server = createServer(router({ "/metrics": () => metricsReply(metrics) }));
  return listen(server, flags.metricsBindAddress, "--metrics-bind-address");
}
