import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "../until.ts";

export type Flags = Record<string, string | number | boolean>;

export interface Place {
  /** The working directory, which also takes the logs. */
  dir: string;
  env: NodeJS.ProcessEnv;
}

// Standard input ends when this process does, even by SIGKILL, and the reader then ends the group.
const TIED_TO_PARENT = 'exec 3<&0; { read -r _ <&3; kill -KILL 0; } & exec "$@" 3<&- </dev/null';
const NOT_FOUND = 127;

/** A server that cannot outlive this process. It has its own process group, so Ctrl-C leaves time for a tidy stop. */
export class Daemon {
  readonly #child: ChildProcess;
  readonly #log: string;
  readonly #ended: Promise<void>;
  #hasEnded = false;

  constructor(
    private readonly program: string,
    flags: Flags,
    { dir, env }: Place,
  ) {
    this.#log = join(dir, `${program}.log`);
    const log = openSync(this.#log, "w");
    const args = ["-c", TIED_TO_PARENT, "sh", program, ...Object.entries(flags).map(([name, to]) => `--${name}=${to}`)];
    this.#child = spawn("/bin/sh", args, { cwd: dir, env, stdio: ["pipe", log, log], detached: true });
    closeSync(log);
    this.#ended = new Promise((resolve) => this.#child.once("exit", resolve).once("error", resolve)).then(() => {
      this.#hasEnded = true;
    });
  }

  /** Waits for `isReady`, which may throw meanwhile, and fails with the end of the log if the server ends first. */
  async ready(isReady: () => unknown, signal?: AbortSignal): Promise<void> {
    const check = async () => {
      if (this.#hasEnded) throw this.#failure();
      return Promise.resolve()
        .then(isReady)
        .catch(() => false);
    };
    await until(`${this.program} to be ready`, check, { timeout: 300_000, signal });
  }

  async stop(): Promise<void> {
    this.#child.kill("SIGKILL");
    await this.#ended;
  }

  #failure(): Error {
    if (this.#child.exitCode === NOT_FOUND) {
      return new Error(`${this.program} is not on PATH. installTools([toolsets.controlPlane], { dir }) installs it`);
    }
    const tail = readFileSync(this.#log, "utf8").trimEnd().split("\n").slice(-10).join("\n");
    return new Error(`${this.program} ended before it was ready:\n${tail}`);
  }
}

/** Removes a folder when the result is called, or when this process ends. */
export function removeWithParent(dir: string): () => Promise<void> {
  // The second try is for a server that was still writing.
  const script = 'read -r _; rm -rf "$1" || { sleep 1; rm -rf "$1"; }';
  const remover = spawn("/bin/sh", ["-c", script, "sh", dir], { stdio: ["pipe", "ignore", "ignore"], detached: true });
  const ended = new Promise((resolve) => remover.once("exit", resolve).once("error", resolve));
  return async () => {
    remover.stdin.destroy();
    await ended;
  };
}
