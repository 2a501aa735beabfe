import { createServer } from "node:http";
import { type Logger, messageOf, type Operator } from "@coxswain/core";
import type { FindFlags } from "../../flags/find.ts";
import { type Listener, listen, metricsReply, router } from "../../http/serve.ts";
import { announce } from "./announcements.ts";

const LOOPBACK = /^(?:127\.0\.0\.1|localhost)(?::\d+)?$/;

/** What `why`, `rbac` and `dev` ask. It has no credentials, so it listens on loopback alone. */
export async function serveWhy(
  operator: Operator,
  { whyPort = 0, scratchDir }: FindFlags,
  log: Logger,
): Promise<Listener> {
  const routes = router({
    "/metrics": () => metricsReply(operator.metrics),
    "/why": (query) => {
      const { kind = "", name = "", namespace } = Object.fromEntries(query);
      return { type: "application/json", body: JSON.stringify(operator.explain({ kind, name, namespace })) };
    },
  });
  // A web page could otherwise reach loopback under a name of its own.
  const server = createServer((request, response) =>
    LOOPBACK.test(request.headers.host ?? "") ? routes(request, response) : response.writeHead(403).end(),
  );
  const listener = await listen(server, { host: "127.0.0.1", port: whyPort }, "--why-port");
  const withdraw = await announce(listener.port, scratchDir).catch((error) => {
    log.warn(`coxswain why will need --why-port=${listener.port}: ${messageOf(error)}`);
  });
  return {
    port: listener.port,
    async [Symbol.asyncDispose]() {
      await Promise.allSettled([withdraw?.(), listener[Symbol.asyncDispose]()]);
    },
  };
}
