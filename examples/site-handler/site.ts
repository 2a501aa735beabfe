import { randomBytes } from "node:crypto";
import { defineHandler } from "@coxswain/runner-js";
import { z } from "zod";

export default defineHandler({
  spec: z.object({
    siteTitle: z.string().default("Untitled"),
    replicaCount: z.int().min(0).default(1),
  }),

  async reconcile({ name, spec, apply, get, status, condition }) {
    await apply({ apiVersion: "v1", kind: "ConfigMap", data: { TITLE: spec.siteTitle } });

    const earlier = await get({ apiVersion: "v1", kind: "Secret", name });
    const password = earlier?.data?.PASSWORD ?? btoa(randomBytes(18).toString("base64url"));
    await apply({ apiVersion: "v1", kind: "Secret", data: { PASSWORD: password } });

    const labels = { site: name };
    const envFrom = [{ configMapRef: { name } }, { secretRef: { name } }];
    await apply({
      apiVersion: "apps/v1",
      kind: "Deployment",
      spec: {
        replicas: spec.replicaCount,
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers: [{ name: "web", image: "nginx:1.27", envFrom }] } },
      },
    });

    const service = await apply({
      apiVersion: "v1",
      kind: "Service",
      spec: { selector: labels, ports: [{ port: 80 }] },
    });
    status({ url: `http://${service.name}.${service.namespace}.svc` });
    condition("Exposed", true);
  },
});
