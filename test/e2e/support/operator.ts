import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { freePort, until } from "@coxswain/core/testing";
import { execa, type Options } from "execa";
import { afterAll } from "vitest";

/** Made by `npm run build`. */
export const CLI = fileURLToPath(new URL("../../../apps/operator/dist/cli.js", import.meta.url));

const stops: (() => Promise<unknown>)[] = [];
const folders: string[] = [];

afterAll(async () => {
  await Promise.all(stops.map((stop) => stop()));
  await Promise.all(folders.map((folder) => rm(folder, { recursive: true, force: true, maxRetries: 3 })));
});

/** A temporary folder with these files; a value that is not text is written as JSON, which is also YAML. */
export function project(files: Record<string, unknown> = {}): string {
  const dir = mkdtempSync(join(tmpdir(), "coxswain-test-"));
  folders.push(dir);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), typeof content === "string" ? content : JSON.stringify(content, null, 2));
  }
  return dir;
}

/** Starts the built CLI against the shared control plane. It never rejects: look at `exitCode`, `stdout`, `stderr`. */
export function coxswain(args: string[], options: Options = {}) {
  const env = { KUBECONFIG: process.env.COXSWAIN_TEST_KUBECONFIG, ANSIBLE_GATHERING: "explicit", ...options.env };
  const child = execa(process.execPath, [CLI, ...args], {
    reject: false,
    stdin: options.input ? "pipe" : "ignore",
    ...options,
    env,
  });
  stops.push(() => {
    child.kill("SIGKILL");
    return child;
  });
  return child;
}

export interface OperatorSetup {
  /** The project's folder. */
  cwd: string;
  /** Later flags win over those that are set here. */
  args?: string[];
  env?: Record<string, string | undefined>;
  /** The probe to wait for. */
  waitFor?: "/readyz" | "/healthz";
}

/** `coxswain run` on free ports and with a scratch folder of its own. Dispose of it, or it ends with the file's tests. */
export async function startOperator({ cwd, args = [], env, waitFor = "/readyz" }: OperatorSetup) {
  const [probePort, metricsPort, scratchDir] = [await freePort(), await freePort(), project()];
  const flags = [
    `--health-probe-bind-address=127.0.0.1:${probePort}`,
    `--metrics-bind-address=127.0.0.1:${metricsPort}`,
    `--scratch-dir=${scratchDir}`,
    "--proxy-port=0",
    "--ansible-metrics-port=0",
  ];
  const child = coxswain(["run", ...flags, ...args], {
    cwd,
    env,
    buffer: false,
    all: true,
    forceKillAfterDelay: false,
  });
  let output = "";
  child.all.setEncoding("utf8").on("data", (text) => {
    output += text;
  });

  /** Waits for something that needs the operator alive, and shows its log if that fails. */
  const whileAlive = <T>(what: string, check: () => T) =>
    until(what, async () => {
      const hadEnded = child.all.readableEnded;
      const value = await check();
      if (!value && hadEnded) throw new Error(`the operator ended before ${what}`);
      return value;
    }).catch((cause) => Promise.reject(new Error(`${cause.message}; its log ends:\n${output.slice(-4000)}`)));

  const operator = {
    pid: child.pid as number,
    probePort,
    metricsPort,
    scratchDir,
    until: whileAlive,
    /** Everything that it has printed. */
    output: () => output,
    /** The lines of its JSON log. */
    logs: () => (output.match(/^\{.*\}(?=\n)/gm) ?? []).map((line) => JSON.parse(line)),
    /** Waits for a line whose message holds the text, and resolves to it. */
    logged: (text: string) =>
      whileAlive(`it logs "${text}"`, () => operator.logs().find(({ msg }) => msg.includes(text))),
    probe: (path: string) => fetch(`http://127.0.0.1:${probePort}${path}`),
    metrics: async () => (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text(),
    /** Runs `coxswain why` against this operator alone. */
    why: (...whyArgs: string[]) => coxswain(["why", ...whyArgs, `--scratch-dir=${scratchDir}`]),
    /** Resolves to the exit code, which is undefined when the signal ended it. */
    async stop(signal: NodeJS.Signals = "SIGTERM") {
      child.kill(signal);
      return (await child).exitCode;
    },
    [Symbol.asyncDispose]: async () => void (await operator.stop()),
  };
  await whileAlive(`${waitFor} answers`, async () => (await operator.probe(waitFor).catch(() => undefined))?.ok);
  return operator;
}
