import { readFile } from "node:fs/promises";
import { askAuthProvider } from "./auth-provider.ts";
import { runExecPlugin } from "./exec-plugin.ts";
import { type ClusterConfig, type Environment, type Identity, readFileOrData } from "./kubeconfig.ts";

export interface Credential extends Identity {
  /** Milliseconds since the epoch. */
  expiresAt: number;
}

// As often as client-go reads a token file again.
const LIFETIME = 60_000;

/** Holds the current credential. Concurrent requests share one renewal. */
export class Credentials {
  #current?: Credential;
  #renewal?: Promise<Credential>;

  constructor(
    private readonly config: ClusterConfig,
    private readonly env: Environment,
    /** Ends a credential plugin that is still running. */
    private readonly closed: AbortSignal,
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

  /** As in client-go, what the kubeconfig states wins over what a plugin or a provider would give. */
  async #read(): Promise<Credential> {
    const { config, env, closed } = this;
    const { authenticate, exec, authProvider } = config.user;
    closed.throwIfAborted();
    const identity = await (authenticate ? authenticate() : readStated(config.user));
    if (exec && !identity.authorization && !identity.cert) return runExecPlugin(exec, config, env, closed);
    const authorization = identity.authorization ?? (authProvider && (await askAuthProvider(authProvider, env)));
    return { ...identity, authorization, expiresAt: Date.now() + LIFETIME };
  }
}

async function readStated(user: ClusterConfig["user"]): Promise<Identity> {
  const { tokenFile, username, password = "" } = user;
  const token = tokenFile ? (await readFile(tokenFile, "utf8")).trim() : user.token;
  const basic = username ? `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}` : undefined;
  return {
    authorization: token ? `Bearer ${token}` : basic,
    cert: await readFileOrData(user.certFile, user.certData),
    key: await readFileOrData(user.keyFile, user.keyData),
  };
}
