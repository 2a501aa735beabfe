import { createServer } from "node:http";
import type { Address } from "../../flags/values.ts";
import { createApp, type Listener, listen, toRequestListener } from "../../http/serve.ts";

/** `missing` gives what keeps the operator from being ready. */
export async function serveProbes(address: Address | false, missing: () => string[]): Promise<Listener | undefined> {
  if (!address) return undefined;
  const app = createApp()
    .all("/healthz", (c) => c.text("ok\n"))
    .all("/readyz", (c) => {
      const reasons = missing();
      return reasons.length > 0 ? c.text(`${reasons.join("\n")}\n`, 503) : c.text("ok\n");
    });
  return listen(createServer(toRequestListener(app)), address, "--health-probe-bind-address");
}
