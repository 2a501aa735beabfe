import { createServer } from "node:http";
import { type Logger, messageOf, type Operator } from "@coxswain/core";
import type { FindFlags } from "../flags/find.ts";
import { createApp, createMetricsHandler, type Listener, listen, toRequestListener } from "../http/serve.ts";
import { announce } from "./announcements.ts";

const LOOPBACK = /^(?:127\.0\.0\.1|localhost)(?::\d+)?$/;

/** What `why`, `rbac` and `dev` ask. It has no credentials, so it listens on loopback alone. */
export async function serveAdmin(
  operator: Operator,
  { whyPort = 0, scratchDir }: FindFlags,
  log: Logger,
): Promise<Listener> {
  const app = createApp()
    // A web page could otherwise reach loopback under a name of its own.
    .use(async (c, next) => (LOOPBACK.test(c.req.header("host") ?? "") ? next() : c.body(null, 403)))
    .all("/metrics", createMetricsHandler(operator.metrics))
    .all("/why", (c) => {
      const { kind = "", name = "", namespace } = c.req.query();
      return c.json(operator.explain({ kind, name, namespace }));
    });
  const server = createServer(toRequestListener(app));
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
