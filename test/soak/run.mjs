// One operator process under churn and faults. It passes if all converges and its memory, files and processes stay flat.
import { mkdtempSync, openSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { ControlPlane, freePort, until } from "@coxswain/core/testing";
import { parseDuration } from "@coxswain/watches";
import { execa } from "execa";
import { Ledger, lagging } from "../e2e/faults/support/ledger.mjs";
import { FaultyLink } from "../e2e/faults/support/link.mjs";
import { seeded } from "../e2e/faults/support/random.mjs";
import { churn } from "./churn.mjs";
import { faultsOf } from "./faults.mjs";
import { sample, trends } from "./usage.mjs";

const ROOT = join(import.meta.dirname, "../..");
const TOOLS = join(ROOT, ".tools/bin");
const BETWEEN_FAULTS = 50_000;
const BETWEEN_SAMPLES = 5000;

const { values } = parseArgs({
  options: { duration: { type: "string", default: "30m" }, seed: { type: "string", default: "1" } },
});
const duration = parseDuration(values.duration);
if (!(duration >= 60_000)) throw new Error(`--duration takes a duration from 1m, not ${values.duration}`);
if (!/^\d+$/.test(values.seed)) throw new Error(`--seed takes a whole number, not ${values.seed}`);
const seed = Number(values.seed);

const dir = mkdtempSync(join(tmpdir(), "coxswain-soak-"));
const [notes, plays] = ["notes", "plays"].map((name) => new Ledger(join(dir, name)));
const plane = await ControlPlane.start({ binDir: TOOLS });
const link = await FaultyLink.open(plane.config);
const { client } = plane;
const define = async (kind) => ({
  ...(await plane.defineKind({ group: "soak.example.com", kind })),
  namespace: "default",
});
const loads = [
  { type: await define("Note"), ledger: notes, count: 200, interval: 200 },
  { type: await define("Play"), ledger: plays, count: 5, interval: 4000 },
];

const operator = await startOperator();
const began = Date.now();
const say = (text) => console.log(`${((Date.now() - began) / 60_000).toFixed(1).padStart(5)} min  ${text}`);
const signal = AbortSignal.timeout(duration);
const rest = (time) => sleep(time, true, { signal }).catch(() => false);
const samples = [];

try {
  const churning = loads.map((load, index) => churn({ ...load, client, random: seeded(seed + index), signal }));
  const work = Promise.all([injectFaults(), takeSamples(), ...churning]);
  const [faults, , ...changes] = await Promise.race([work, operator.crashed]);
  const problems = (await Promise.all(loads.map(audit))).flat();
  const table = trends(samples);
  for (const [figure, { flat }] of Object.entries(table)) if (!flat) problems.push(`${figure}: not flat`);
  const [handlerRuns, playbookRuns] = loads.map(({ ledger }) => ledger.entries({ event: "start" }).length);
  say(
    `${changes[0] + changes[1]} changes, ${faults} faults, ${handlerRuns} handler runs, ${playbookRuns} playbook runs`,
  );
  console.log("Lower quartile of each quarter:");
  console.table(table);
  const exitCode = await operator.stop("SIGTERM");
  if (exitCode !== 0) problems.push(`the operator stopped with ${exitCode}`);
  if (problems.length > 0) throw new Error(`${problems.join("\n")}\nThe operator's log is in ${dir}`);
  console.log("Passed: all converged, no finalizer was skipped, no runs overlapped, and usage is flat.");
  rmSync(dir, { recursive: true });
} finally {
  await operator.stop("SIGKILL");
  link.close();
  await plane.stop();
}

async function startOperator() {
  const [port, scratchDir, log] = [await freePort(), join(dir, "scratch"), openSync(join(dir, "operator.log"), "a")];
  const flags = [
    ...["--leader-elect", "--leader-election-id=soak", "--resource-metrics", `--scratch-dir=${scratchDir}`],
    ...[`--metrics-bind-address=127.0.0.1:${port}`, "--health-probe-bind-address=0"],
    ...["--proxy-port=0", "--ansible-metrics-port=0"],
  ];
  const env = {
    KUBECONFIG: link.writeKubeconfig(join(dir, "kubeconfig"), "default"),
    PATH: TOOLS + delimiter + process.env.PATH,
    LEDGER: notes.file,
    PLAY_LEDGER: plays.file,
  };
  const options = { cwd: join(import.meta.dirname, "project"), env, stdio: ["ignore", log, log], reject: false };
  const child = execa(process.execPath, [join(ROOT, "apps/operator/dist/cli.js"), "run", ...flags], options);
  const crashed = child.then(() => Promise.reject(new Error(`the operator ended; its log is in ${dir}`)));
  const stop = async (how) => {
    child.kill(how);
    return (await child).exitCode;
  };
  return { pid: child.pid, scratchDir, metricsUrl: `http://127.0.0.1:${port}/metrics`, crashed, stop };
}

async function injectFaults() {
  const faults = faultsOf({ plane, link, pid: operator.pid, random: seeded(seed) });
  let count = 0;
  while (await rest(Math.min(BETWEEN_FAULTS, duration / faults.length / 2))) {
    const [name, inject] = faults[count++ % faults.length];
    const usage = Object.entries(samples.at(-1) ?? {}).map(([figure, amount]) => `${Math.round(amount)} ${figure}`);
    say(`${name.padEnd(34)} ${usage.join(", ")}`);
    await inject();
  }
  return count;
}

async function takeSamples() {
  while (await rest(BETWEEN_SAMPLES)) samples.push(await sample(operator));
}

async function audit({ type, ledger }) {
  const isDone = async () => (await lagging(client, type)).length === 0;
  const converged = await until("convergence", isDone, { timeout: 240_000 }).catch(() => false);
  const findings = {
    "did not converge": converged ? [] : await lagging(client, type),
    "were not finalized": ledger.unfinalized(await client.list(type)),
    // Only the handler notes the end of each run.
    "ran twice at once": ledger === notes ? ledger.overlaps().map(({ name }) => name) : [],
  };
  return Object.entries(findings).flatMap(([what, names]) => (names.length > 0 ? `${names.join(", ")} ${what}` : []));
}
