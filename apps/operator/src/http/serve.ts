import { once } from "node:events";
import type { IncomingMessage, RequestListener, Server } from "node:http";
import type { AddressInfo } from "node:net";
import type { Registry } from "prom-client";
import type { Address } from "../flags/values.ts";

export interface Reply {
  status?: number;
  type?: string;
  body: string;
}

export type Route = (query: URLSearchParams, request: IncomingMessage) => Reply | Promise<Reply>;

export interface Listener extends AsyncDisposable {
  port: number;
}

/** Answers each path with its route, and any other with 404. */
export function router(routes: Record<string, Route>): RequestListener {
  async function answer(request: IncomingMessage): Promise<Reply> {
    const { pathname, searchParams } = new URL(request.url ?? "/", "http://localhost");
    const route = routes[pathname.replace(/(?<=.)\/$/, "")];
    return route ? route(searchParams, request) : { status: 404, body: `try ${Object.keys(routes).join(" or ")}\n` };
  }
  return async (request, response) => {
    const reply = await answer(request).catch((error): Reply => ({ status: 500, body: `${error}\n` }));
    response.writeHead(reply.status ?? 200, { "content-type": reply.type ?? "text/plain; charset=utf-8" });
    response.end(reply.body);
  };
}

export async function metricsReply(metrics: Registry): Promise<Reply> {
  return { type: metrics.contentType, body: await metrics.metrics() };
}

/** `flag` is the one that sets the address, for the message when it cannot be had. */
export async function listen(server: Server, { host, port }: Address, flag: string): Promise<Listener> {
  // Node's 5 s would close a scraper's connection just as it is used again.
  server.keepAliveTimeout = 90_000;
  await once(server.listen({ host, port }), "listening").catch((error: NodeJS.ErrnoException) => {
    const cause = error.code === "EADDRINUSE" ? "the port is taken" : error.message;
    throw new Error(`cannot listen on ${host ?? ""}:${port}: ${cause}. Choose another with ${flag}`);
  });
  return {
    port: (server.address() as AddressInfo).port,
    async [Symbol.asyncDispose]() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}
