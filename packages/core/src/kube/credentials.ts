import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { execa } from "execa";
import { messageOf } from "./api-error.ts";
import type { ClusterConfig, Environment, ExecPlugin, Identity } from "./kubeconfig.ts";

export interface Credential extends Identity {
  /** Milliseconds since the epoch. */
  expiresAt: number;
}

interface ExecStatus {
  token?: string;
  clientCertificateData?: string;
  clientKeyData?: string;
  expirationTimestamp?: string;
}

// As often as client-go reads a token file again.
const FILE_LIFETIME = 60_000;
const EXEC_TIMEOUT = 60_000;

/** Holds the current credential. Concurrent requests share one renewal. */
export class Credentials {
  #current?: Credential;
  #renewal?: Promise<Credential>;

  constructor(
    private readonly config: ClusterConfig,
    private readonly env: Environment,
  ) {}

  async get(): Promise<Credential> {
    if (this.#current && this.#current.expiresAt > Date.now()) return this.#current;
    this.#renewal ??= this.#read().finally(() => {
      this.#renewal = undefined;
    });
    this.#current = await this.#renewal;
    return this.#current;
  }

  /** Call when the server has refused `credential`. */
  discard(credential: Credential): void {
    if (this.#current === credential) this.#current = undefined;
  }

  async #read(): Promise<Credential> {
    const { user } = this.config;
    if (user.authenticate) return { ...(await user.authenticate()), expiresAt: Date.now() + FILE_LIFETIME };
    if (user.exec) return this.#exec(user.exec);
    const token = user.tokenFile ? (await readFile(user.tokenFile, "utf8")).trim() : user.token;
    const basic = user.username && `Basic ${Buffer.from(`${user.username}:${user.password}`).toString("base64")}`;
    return {
      authorization: token ? `Bearer ${token}` : basic,
      cert: await fromFileOrData(user.certFile, user.certData),
      key: await fromFileOrData(user.keyFile, user.keyData),
      expiresAt: Date.now() + FILE_LIFETIME,
    };
  }

  async #exec(plugin: ExecPlugin): Promise<Credential> {
    const { cluster, file = "." } = this.config;
    const ca = await fromFileOrData(cluster.caFile, cluster.caData);
    const clusterInfo = { server: cluster.server, "certificate-authority-data": ca?.toString("base64") };
    const spec = { interactive: false, cluster: plugin.provideClusterInfo ? clusterInfo : undefined };
    const env = {
      ...this.env,
      ...Object.fromEntries((plugin.env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: plugin.apiVersion, kind: "ExecCredential", spec }),
    };
    const command = plugin.command.includes("/") ? resolve(dirname(file), plugin.command) : plugin.command;
    const options = { env, extendEnv: false, stdin: "ignore", timeout: EXEC_TIMEOUT, reject: false } as const;
    const result = await execa(command, plugin.args ?? [], options);
    // Standard output holds the credential, so it stays out of errors.
    if (result.failed)
      throw new Error(`the credential plugin ${command} failed: ${result.stderr || result.shortMessage}`);
    const status = parseExecStatus(result.stdout);
    if (!status?.token && !status?.clientCertificateData) {
      throw new Error(`the credential plugin ${command} printed no ExecCredential with a token or a certificate`);
    }
    return {
      authorization: status.token && `Bearer ${status.token}`,
      cert: status.clientCertificateData,
      key: status.clientKeyData,
      expiresAt: status.expirationTimestamp ? Date.parse(status.expirationTimestamp) : Number.POSITIVE_INFINITY,
    };
  }
}

function parseExecStatus(output: string): ExecStatus | undefined {
  try {
    return JSON.parse(output).status;
  } catch {
    return undefined;
  }
}

export async function fromFileOrData(file?: string, base64?: string): Promise<Buffer | undefined> {
  if (base64) return Buffer.from(base64, "base64");
  if (!file) return undefined;
  return readFile(file).catch((cause) => {
    throw new Error(`cannot read a file that the kubeconfig names: ${messageOf(cause)}`, { cause });
  });
}
