import { type Client, type Logger, messageOf } from "@coxswain/core";
import type { Reply, Route } from "../../http/serve.ts";

interface User {
  username: string;
  uid?: string;
  groups?: string[];
  extra?: Record<string, string[]>;
}

/** How long a token that was allowed is believed without asking again. */
const MEMORY = 60_000;
const TIMEOUT = 10_000;
const UNAUTHORIZED: Reply = { status: 401, body: "Unauthorized\n" };

/** Lets only those through whose bearer token the cluster knows, and whom RBAC allows to `get` /metrics. */
export function requireRbac(route: Route, client: Client, log: Logger): Route {
  const allowed = new Set<string>();

  async function review<Status>(apiVersion: string, kind: string, spec: object): Promise<Status> {
    const { status } = await client.request<{ status: Status }>({
      method: "POST",
      path: `/apis/${apiVersion}/${kind.toLowerCase()}s`,
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ apiVersion, kind, spec }),
      signal: AbortSignal.timeout(TIMEOUT),
    });
    return status;
  }

  async function refusalOf(token: string): Promise<Reply | undefined> {
    const { authenticated, user } = await review<{ authenticated?: boolean; user: User }>(
      "authentication.k8s.io/v1",
      "TokenReview",
      { token },
    );
    if (!authenticated) return UNAUTHORIZED;
    const { username, ...rest } = user;
    const question = { ...rest, user: username, nonResourceAttributes: { path: "/metrics", verb: "get" } };
    const answer = await review<{ allowed: boolean }>("authorization.k8s.io/v1", "SubjectAccessReview", question);
    if (!answer.allowed) return { status: 403, body: `Authorization denied for user ${username}\n` };
    allowed.add(token);
    setTimeout(() => allowed.delete(token), MEMORY).unref();
    return undefined;
  }

  function failure(error: unknown): Reply {
    log.error(`Cannot check who asks for metrics: ${messageOf(error)}`);
    return { status: 500, body: "The token could not be checked; the operator's log says why\n" };
  }

  return async (query, request) => {
    const token = /^bearer +(\S+)$/i.exec(request.headers.authorization ?? "")?.[1];
    if (!token) return UNAUTHORIZED;
    const refusal = allowed.has(token) ? undefined : await refusalOf(token).catch(failure);
    return refusal ?? route(query, request);
  };
}
