import { createServer } from "node:http";
import { createOperator, type Logger, type Operator } from "@coxswain/core";
import { listen, router } from "../../http/serve.ts";
import { createLogger } from "../../log/logger.ts";
import { logProblem } from "../../project/load.ts";
import { problemsIn } from "../../project/problem.ts";
import { aborted, stopSignal } from "../../signals.ts";
import { serveWhy } from "../why/server.ts";
import type { RunFlags } from "./command.ts";
import { serveMetrics } from "./metrics-server.ts";
import { operatorOptions } from "./options.ts";
import { addProcessMetrics } from "./process-metrics.ts";

export async function run(flags: RunFlags): Promise<void> {
  const log = createLogger(flags);
  // A promise that a handler or plugin forgot must not end the runs of all other resources.
  process.on("unhandledRejection", (error) => log.error("A promise was rejected and nothing awaited it", { error }));
  try {
    await serve(flags, log, stopSignal());
  } catch (error) {
    for (const problem of problemsIn(error)) logProblem(log, problem);
    process.exitCode = 1;
  }
}

async function serve(flags: RunFlags, log: Logger, stop: AbortSignal): Promise<void> {
  let operator: Operator | undefined;
  await using probes = await serveProbes(flags, () => operator?.missing() ?? ["the project is being loaded"]);
  const options = await operatorOptions(flags, log);
  operator = createOperator(options);
  addProcessMetrics(operator.metrics);
  await using metrics = await serveMetrics(flags, operator.metrics, options);
  await using why = await serveWhy(operator, flags, log);
  try {
    await Promise.race([operator.start(), aborted(stop)]);
    if (!stop.aborted)
      log.info("The operator has started", { probePort: probes?.port, metricsPort: metrics?.port, whyPort: why.port });
    await aborted(stop);
    log.info("The operator is stopping", { signal: stop.reason });
  } finally {
    await operator.stop();
  }
  log.info("The operator has stopped");
}

async function serveProbes({ healthProbeBindAddress: address }: RunFlags, missing: () => string[]) {
  if (!address) return undefined;
  const routes = router({
    "/healthz": () => ({ body: "ok\n" }),
    "/readyz": () => {
      const reasons = missing();
      return reasons.length > 0 ? { status: 503, body: `${reasons.join("\n")}\n` } : { body: "ok\n" };
    },
  });
  return listen(createServer(routes), address, "--health-probe-bind-address");
}
