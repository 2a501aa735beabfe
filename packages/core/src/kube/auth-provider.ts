import type { User } from "@kubernetes/client-node";
import { Dialer } from "./http/dialer.ts";
import { Http1Pool } from "./http/http1-pool.ts";
import type { AuthProvider, Environment } from "./kubeconfig.ts";
import { type ApiRequest, LONGEST_ANSWER, readBody } from "./transport.ts";

/** A refresh token may be good only once, so the connections of one kubeconfig share a renewal. */
const renewals = new WeakMap<AuthProvider, Promise<string>>();

/** Gets an `Authorization` header from the authenticator of @kubernetes/client-node that `provider` names. */
export function askAuthProvider(provider: AuthProvider, env: Environment): Promise<string> {
  const renewal = renewals.get(provider) ?? authenticate(provider, env).finally(() => renewals.delete(provider));
  renewals.set(provider, renewal);
  return renewal;
}

async function authenticate(provider: AuthProvider, env: Environment): Promise<string> {
  const user: User = { name: provider.name, authProvider: provider };
  const request: { headers: { Authorization?: string } } = { headers: {} };
  if (provider.name === "oidc") {
    const { OpenIDConnectAuth } = await import("@kubernetes/client-node/dist/oidc_auth.js");
    // In 1.4 the package's own refresh always throws, and knows neither the client's secret nor the issuer's CA.
    await new OpenIDConnectAuth().applyAuthentication(user, request, { refresh: () => refreshOidc(provider, env) });
  } else if (provider.name === "gcp") {
    const { GoogleCloudPlatformAuth } = await import("@kubernetes/client-node/dist/gcp_auth.js");
    await new GoogleCloudPlatformAuth().applyAuthentication(user, request);
  } else {
    const { AzureAuth } = await import("@kubernetes/client-node/dist/azure_auth.js");
    await new AzureAuth().applyAuthentication(user, request);
  }
  if (request.headers.Authorization) return request.headers.Authorization;
  throw new Error(`the auth-provider ${provider.name} has no valid token, and cannot get one; log in again`);
}

async function refreshOidc({ config, save }: AuthProvider, env: Environment) {
  const { "client-id": client_id = "", "client-secret": secret, "refresh-token": previous = "" } = config;
  const trust = { caFile: config["idp-certificate-authority"], caData: config["idp-certificate-authority-data"] };
  const ask = (server: string, request: Omit<ApiRequest, "path">) =>
    askIssuer(new Dialer({ server, ...trust }, env), request);

  const issuer = config["idp-issuer-url"]?.replace(/\/$/, "");
  const { token_endpoint } = await ask(`${issuer}/.well-known/openid-configuration`, { method: "GET" });
  if (!token_endpoint) throw new Error(`the OIDC issuer ${issuer} names no token_endpoint`);
  const login = secret && `Basic ${btoa(`${encodeURIComponent(client_id)}:${encodeURIComponent(secret)}`)}`;
  const { id_token, refresh_token = previous } = await ask(token_endpoint, {
    method: "POST",
    headers: { "content-type": "application/x-www-form-urlencoded", authorization: login || undefined },
    body: String(new URLSearchParams({ grant_type: "refresh_token", refresh_token: previous, client_id })),
  });
  if (!id_token) throw new Error(`the OIDC issuer ${issuer} gave no id_token`);
  save?.({ "id-token": id_token, "refresh-token": refresh_token });
  // Each renewal has a new authenticator, which reads the expiry from the token.
  return { id_token, refresh_token, expires_at: 0 };
}

async function askIssuer(dialer: Dialer, request: Omit<ApiRequest, "path">): Promise<Record<string, string>> {
  const { href, pathname, search } = dialer.url;
  const pool = new Http1Pool(dialer, { places: 1, bodyTimeout: LONGEST_ANSWER });
  try {
    const { status, body } = await pool.send({ ...request, path: pathname + search });
    const text = (await readBody(body)).toString();
    if (status !== 200) throw new Error(`the OIDC issuer answered ${status} at ${href}: ${text.slice(0, 200).trim()}`);
    return JSON.parse(text);
  } finally {
    await pool.close(new Error("the issuer has answered"));
  }
}
