import { createServer } from "node:http";
import type { Handler } from "hono";
import type { Address } from "../../flags/values.ts";
import { createApp, type Listener, listen, toRequestListener } from "../../http/serve.ts";

/** `missing` gives what keeps the operator from being ready. */
export async function serveProbes(address: Address | false, missing: () => string[]): Promise<Listener | undefined> {
  if (!address) return undefined;
  const answerHealth: Handler = (c) => c.text("ok\n");
  const answerReadiness: Handler = (c) => {
    const reasons = c.req.queries("exclude")?.includes("readyz") ? [] : missing();
    return reasons.length > 0 ? c.text(`${reasons.join("\n")}\n`, 503) : c.text("ok\n");
  };
  const app = createApp().all("/healthz", answerHealth).all("/readyz", answerReadiness);
  // ansible-operator also serves each of its checks under its name.
  app.all("/healthz/healthz", answerHealth).all("/healthz/ping", answerHealth).all("/readyz/readyz", answerReadiness);
  return listen(createServer(toRequestListener(app)), address, "--health-probe-bind-address");
}
