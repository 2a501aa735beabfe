import type { Client } from "../../kube/client.ts";
import { type KubeObject, refOf } from "../../kube/objects.ts";

export interface Service extends KubeObject {
  spec: { type: string; clusterIP: string; loadBalancerIP?: string };
  status: { loadBalancer?: { ingress?: unknown[] } };
}

/** Gives a LoadBalancer Service the address that it asks for, or else one that leads nowhere. */
export async function assignAddress(client: Client, service: Service): Promise<undefined> {
  const { spec, status } = service;
  if (spec.type !== "LoadBalancer" || status.loadBalancer?.ingress) return;
  // Cluster IPs differ in their last two bytes, so these differ too.
  const ip = spec.loadBalancerIP ?? spec.clusterIP.replace(/^\d+\.\d+/, "198.19");
  await client.patch(refOf(service), { status: { loadBalancer: { ingress: [{ ip }] } } }, { subresource: "status" });
}
