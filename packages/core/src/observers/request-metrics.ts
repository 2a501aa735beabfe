import { Counter, type Registry } from "prom-client";
import { groupOf } from "../kube/objects.ts";
import type { Observer } from "../model/events.ts";

// Runs choose the paths that become labels.
const MOST_RESOURCES = 500;

/** Counts the requests to the API server at `host`. */
export function countRequests(registry: Registry, host: string): Observer {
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

  return (event) => {
    if (event.type !== "api-call") return;
    const { source, method, target } = event;
    const code = String(event.code ?? "<error>");
    byMethod.inc({ code, host, method });
    if (!target) return;
    const group = groupOf(target.apiVersion);
    const resource = target.subresource ? `${target.plural}/${target.subresource}` : target.plural;
    if (seen.size < MOST_RESOURCES) seen.add(`${group} ${resource}`);
    const what = seen.has(`${group} ${resource}`) ? { group, resource } : { group: "", resource: "<other>" };
    byResource.inc({ source, verb: target.verb, ...what, code });
  };
}
