import type { Problem, Watch } from "@coxswain/watches";
import { usesAnsible } from "../../project/load.ts";
import { counted } from "../../terminal.ts";
import type { DeployedOperator } from "./deployed.ts";
import { warningAt } from "./finding.ts";

// The rules of "Sizing" and "Deploying" in docs/operations.md.
const OPERATOR_MIB = 200;
const RUN_MIB = 150;
/** No manifest tells the size of the node. The way back for concurrency takes the same. */
export const USUAL_CPUS = 8;
const SECONDS_TO_CANCEL = 15;
const SECONDS_TO_SPARE = 15;
const DEFAULT_GRACE_SECONDS = 30;

/** Holds the memory limit and the grace period against what the operator's flags and watches call for. */
export function checkSizing(operator: DeployedOperator, watches: Watch[], compat: boolean): Problem[] {
  const [memory] = [...checkMemory(operator, watches), ...(compat ? checkCompatMemory(operator, watches) : [])];
  return [memory ?? [], checkGracePeriod(operator)].flat();
}

/** Whether the shared budget would be one run. */
export function hasRoomForOneRunOnly({ memoryLimit }: DeployedOperator): boolean {
  return countRunsIn(memoryLimit.text) < 2;
}

/** The memory limit for that many playbooks at once. */
export const formatMemoryFor = (runs: number): string => `${OPERATOR_MIB + runs * RUN_MIB}Mi`;

const countRunsIn = (limit: string): number => Math.floor((parseMebibytes(limit) - OPERATOR_MIB) / RUN_MIB);

function checkMemory({ memoryLimit, flags }: DeployedOperator, watches: Watch[]): Problem[] {
  // Without a number, the operator starts no more runs than fit, but at least one. Kinds are seldom all busy at once.
  const limits = watches
    .filter(usesAnsible)
    .map((watch) => watch.maxConcurrentReconciles ?? flags.maxConcurrentReconciles ?? 1);
  const runs = Math.max(0, ...limits);
  if (!(countRunsIn(memoryLimit.text) < runs)) return [];
  const load = runs > 0 ? `the operator and ${counted(runs, "playbook")} at once` : "the operator";
  const hint = `set memory: ${formatMemoryFor(runs)} or more${runs > 1 ? ", or allow fewer runs at once" : ""}`;
  return [warningAt(memoryLimit.position, `a memory limit of ${memoryLimit.text} is too small for ${load}`, hint)];
}

function checkCompatMemory({ memoryLimit, flags }: DeployedOperator, watches: Watch[]): Problem[] {
  const room = countRunsIn(memoryLimit.text);
  const isOpen = (watch: Watch) =>
    usesAnsible(watch) && !(watch.maxConcurrentReconciles ?? flags.maxConcurrentReconciles);
  if (!(room < USUAL_CPUS && watches.some(isOpen))) return [];
  const message = `under compat a kind runs a playbook for each CPU of the node, and ${memoryLimit.text} has room for ${room}`;
  return [warningAt(memoryLimit.position, message, `add the flag --max-concurrent-reconciles=${room}`)];
}

function checkGracePeriod({ gracePeriod, flags }: DeployedOperator): Problem[] {
  const seconds = gracePeriod.exists ? Number(gracePeriod.text) : DEFAULT_GRACE_SECONDS;
  const needed = Math.ceil(flags.gracefulShutdownTimeout / 1000) + SECONDS_TO_CANCEL;
  if (!(seconds < needed && Number.isFinite(needed))) return [];
  const loss = flags.leaderElect || flags.shards ? ", and the next leader waits for the Lease to expire" : "";
  const message = `the pod is killed ${seconds} s into a stop that can take ${needed} s: runs are cut short${loss}`;
  return [warningAt(gracePeriod.position, message, `set terminationGracePeriodSeconds: ${needed + SECONDS_TO_SPARE}`)];
}

/** Reads a quantity of Kubernetes. NaN if it is none. */
function parseMebibytes(quantity: string): number {
  const [, amount, prefix = "", binary] = /^([\d.]+(?:e\d+)?)(?:([kKMGTPE])(i)?)?$/.exec(quantity.trim()) ?? [];
  const power = prefix ? "KMGTPE".indexOf(prefix.toUpperCase()) + 1 : 0;
  return (Number(amount) * (binary ? 1024 : 1000) ** power) / 2 ** 20;
}
