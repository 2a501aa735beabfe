import { dirname, resolve } from "node:path";
import { isatty } from "node:tty";
import { type ClusterConfig, type Environment, type ExecPlugin, type Identity, readFileOrData } from "./kubeconfig.ts";

interface ExecStatus {
  token?: string;
  clientCertificateData?: string;
  clientKeyData?: string;
  expirationTimestamp?: string;
}

/** Where no person is at a terminal, a plugin that takes longer has hung. */
const UNATTENDED_TIMEOUT = 60_000;
const [STDIN, STDERR] = [0, 2];

/** Runs a credential plugin. As under kubectl, its prompts go to standard error, and it may read the terminal. */
export async function runExecPlugin(
  plugin: ExecPlugin,
  { cluster, file = "." }: ClusterConfig,
  inherited: Environment,
  cancelSignal: AbortSignal,
): Promise<Identity & { expiresAt: number }> {
  const command = plugin.command.includes("/") ? resolve(dirname(file), plugin.command) : plugin.command;
  const failure = (what: string) => new Error(`the credential plugin ${command} ${what}`);
  const interactive = plugin.interactiveMode !== "Never" && isatty(STDIN);
  if (plugin.interactiveMode === "Always" && !interactive) throw failure("needs a terminal as standard input");

  const spec = { interactive, cluster: plugin.provideClusterInfo ? await describeCluster(cluster) : undefined };
  const env = {
    ...inherited,
    ...Object.fromEntries((plugin.env ?? []).map(({ name, value }) => [name, value])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: plugin.apiVersion, kind: "ExecCredential", spec }),
  };
  // Few operators have a plugin, and the others would pay for loading this at each start.
  const { execa } = await import("execa");
  const result = await execa(command, plugin.args ?? [], {
    env,
    extendEnv: false,
    stdin: interactive ? "inherit" : "ignore",
    stderr: isatty(STDERR) ? "inherit" : ["pipe", "inherit"],
    timeout: interactive || isatty(STDERR) ? undefined : UNATTENDED_TIMEOUT,
    cancelSignal,
    reject: false,
  });
  if (result.code === "ENOENT") throw failure(`is not installed. ${plugin.installHint ?? ""}`.trim());
  // Standard output holds the credential, so it stays out of errors.
  if (result.failed) throw failure(`failed: ${result.stderr || result.shortMessage}`);

  const { token, clientCertificateData: cert, clientKeyData: key, expirationTimestamp } = parseStatus(result.stdout);
  if (!token && !cert) throw failure("printed no ExecCredential with a token or a certificate");
  const expiresAt = expirationTimestamp ? Date.parse(expirationTimestamp) : Infinity;
  return { authorization: token ? `Bearer ${token}` : undefined, cert, key, expiresAt };
}

async function describeCluster(cluster: ClusterConfig["cluster"]): Promise<Record<string, unknown>> {
  return {
    server: cluster.server,
    "certificate-authority-data": (await readFileOrData(cluster.caFile, cluster.caData))?.toString("base64"),
    "insecure-skip-tls-verify": cluster.skipTLSVerify || undefined,
    "tls-server-name": cluster.tlsServerName,
    "proxy-url": cluster.proxyUrl,
  };
}

function parseStatus(output: string): ExecStatus {
  try {
    return JSON.parse(output).status ?? {};
  } catch {
    return {};
  }
}
