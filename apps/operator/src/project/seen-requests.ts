/** A kind of API request that an operator has made. `resource` includes the subresource, as in RBAC. */
export interface SeenRequest {
  source: string;
  verb: string;
  group: string;
  resource: string;
  code: number;
}

export const WRITES = ["create", "update", "patch"];

/** Reads them from the text of an operator's /metrics. */
export function seenRequests(metrics: string): SeenRequest[] {
  return [...metrics.matchAll(/^coxswain_api_requests_total\{(.*)\} /gm)].flatMap(([, labels = ""]) => {
    const pairs = [...labels.matchAll(/(\w+)="([^"]*)"/g)].map(([, name, value]) => [name, value]);
    const { source = "", verb = "", group = "", resource, code }: Record<string, string> = Object.fromEntries(pairs);
    // Past its limit on resources, the metric counts them as "<other>".
    return resource && !resource.startsWith("<") ? { source, verb, group, resource, code: Number(code) } : [];
  });
}
