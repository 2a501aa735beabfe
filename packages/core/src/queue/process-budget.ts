import { readFileSync } from "node:fs";
import { availableParallelism, totalmem } from "node:os";
import { dirname, join, resolve } from "node:path";

export interface Limits {
  cpus: number;
  /** Bytes. */
  memory: number;
}

const OPERATOR_MEMORY = 200 * 2 ** 20;
const RUN_MEMORY = 150 * 2 ** 20;

/** How many runs that start processes fit. Two share even a small CPU well, since runs also wait for the API. */
export function processBudget({ cpus, memory }: Limits): number {
  return Math.max(1, Math.min(Math.max(2, Math.ceil(cpus)), Math.floor((memory - OPERATOR_MEMORY) / RUN_MEMORY)));
}

/** The tightest limits of this process's cgroup and its ancestors, under v2 or v1, or else those of the machine. */
export function containerLimits(mount = "/sys/fs/cgroup", membership = "/proc/self/cgroup"): Limits {
  // Each line is `id:controllers:path`. That of v2 names no controller.
  const groups = [...readText(membership).matchAll(/^\d+:([^:]*):(.*)$/gm)];
  const readLevels = (controller: string, ...files: string[]): number[][] => {
    const path = groups.find(([, names]) => names?.split(",").includes(controller))?.[2] ?? "/";
    // A container may see its own group as the root. The deeper folders are then missing, and set no limit.
    return lineageOf(resolve("/", path)).map((group) =>
      files.flatMap((file) => readText(join(mount, controller, group, file)).split(" ")).map(Number),
    );
  };
  const quotas = [...readLevels("", "cpu.max"), ...readLevels("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")];
  const cpus = quotas.map(([quota = 0, period = 1]) => quota / period);
  const memory = [...readLevels("", "memory.max"), ...readLevels("memory", "memory.limit_in_bytes")].flat();
  // No limit is written as `max` or -1.
  const least = (limits: number[], machine: number) => Math.min(machine, ...limits.filter((limit) => limit > 0));
  return { cpus: least(cpus, availableParallelism()), memory: least(memory, totalmem()) };
}

function lineageOf(path: string): string[] {
  return dirname(path) === path ? [path] : [path, ...lineageOf(dirname(path))];
}

function readText(file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch {
    return "";
  }
}
