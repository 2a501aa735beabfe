import { Counter, type Registry } from "prom-client";
import { groupOf } from "../kube/objects.ts";
import { parseTarget } from "../kube/request-target.ts";
import type { Transport } from "../kube/transport.ts";

export type RequestSource = "operator" | "run";

// Runs choose the paths that become labels.
const MOST_RESOURCES = 500;

/** Returns a function that wraps a transport so that its requests are counted. */
export function requestCounter(
  registry: Registry,
  host: string,
): (next: Transport, source: RequestSource) => Transport {
  const registers = [registry];
  const byMethod = new Counter({
    name: "rest_client_requests_total",
    help: "Requests to the API server",
    labelNames: ["code", "host", "method"],
    registers,
  });
  const byResource = new Counter({
    name: "coxswain_api_requests_total",
    help: "Requests for resources, by the operator itself and by its runs",
    labelNames: ["source", "verb", "group", "resource", "code"],
    registers,
  });
  const seen = new Set<string>();

  return (next, source) => async (request) => {
    let code = "<error>";
    try {
      const response = await next(request);
      code = String(response.status);
      return response;
    } finally {
      byMethod.inc({ code, host, method: request.method });
      const target = parseTarget(request.method, request.path);
      if (target) {
        const group = groupOf(target.apiVersion);
        const resource = target.subresource ? `${target.plural}/${target.subresource}` : target.plural;
        if (seen.size < MOST_RESOURCES) seen.add(`${group} ${resource}`);
        const what = seen.has(`${group} ${resource}`) ? { group, resource } : { group: "", resource: "<other>" };
        byResource.inc({ source, verb: target.verb, ...what, code });
      }
    }
  };
}
