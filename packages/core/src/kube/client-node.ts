// Where Coxswain meets @kubernetes/client-node. That package takes a second and 80 MB to load, so only its types are
// imported up front.
import type { RequestOptions } from "node:https";
import type { KubeConfig } from "@kubernetes/client-node";
import type { ClusterConfig, Identity } from "./kubeconfig.ts";

export type { KubeConfig };

/**
 * Takes the current context of a `KubeConfig`, as it is now; a `ClusterConfig` is returned as it is. Credentials still
 * come from the `KubeConfig`, so they renew themselves, and authenticators that were added to it work.
 */
export function toClusterConfig(given: ClusterConfig | KubeConfig): ClusterConfig {
  if (!("getCurrentCluster" in given)) return given;
  // After a later change of context, the original would give out another cluster's credentials.
  const kubeConfig: KubeConfig = Object.assign(Object.create(Object.getPrototypeOf(given)), given);
  const context = kubeConfig.getCurrentContext();
  const cluster = kubeConfig.getCurrentCluster();
  if (!cluster) {
    const cause = context ? `its context "${context}" names none that it has` : "it has no current context";
    throw new Error(`the KubeConfig gives no cluster: ${cause}`);
  }
  const { server, caFile, caData, skipTLSVerify, tlsServerName, proxyUrl } = cluster;
  const impersonated = kubeConfig.getCurrentUser()?.impersonateUser;
  return {
    cluster: { server, caFile, caData, skipTLSVerify, tlsServerName, proxyUrl },
    user: {
      authenticate: () => askForIdentity(kubeConfig),
      impersonate: impersonated ? { user: impersonated, groups: [] } : undefined,
    },
    namespace: kubeConfig.getContextObject(context)?.namespace?.trim() || "default",
  };
}

async function askForIdentity(kubeConfig: KubeConfig): Promise<Identity> {
  const options: RequestOptions & Pick<Identity, "cert" | "key"> = {};
  await kubeConfig.applyToHTTPSOptions(options);
  const { auth, cert, key } = options;
  const bearer = new Headers(options.headers as Record<string, string>).get("authorization");
  return { authorization: bearer ?? (auth ? `Basic ${Buffer.from(auth).toString("base64")}` : undefined), cert, key };
}

/**
 * Loads a run's kubeconfig file as a `KubeConfig` of @kubernetes/client-node. Calls made with it pass the gateway, so
 * what they create is owned, and they are refused once the run has ended.
 *
 * @example
 * const core = (await loadKubeConfig(file)).makeApiClient(CoreV1Api);
 * const { items } = await core.listNamespacedPod({ namespace: "shop" });
 */
export async function loadKubeConfig(file: string): Promise<KubeConfig> {
  const { KubeConfig } = await import("@kubernetes/client-node/dist/config.js");
  const kubeConfig = new KubeConfig();
  kubeConfig.loadFromFile(file);
  // This client sends its token over plain HTTP, so it needs no tunnel; but it allows plain HTTP only with this flag.
  kubeConfig.clusters = kubeConfig.clusters.map((cluster) =>
    cluster.server.startsWith("http:") ? { ...cluster, proxyUrl: undefined, skipTLSVerify: true } : cluster,
  );
  return kubeConfig;
}
