import { readFileSync } from "node:fs";
import { availableParallelism, totalmem } from "node:os";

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

/** The limits of this container under cgroup v2 or v1, or else those of the machine. */
export function containerLimits(cgroup = "/sys/fs/cgroup"): Limits {
  const numbersIn = (file: string): number[] => {
    try {
      return readFileSync(`${cgroup}/${file}`, "utf8").trim().split(" ").map(Number);
    } catch {
      return [];
    }
  };
  const [quota = 0, period = 1] = ["cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"].flatMap(numbersIn);
  const [memory = 0] = ["memory.max", "memory/memory.limit_in_bytes"].flatMap(numbersIn);
  // No limit is written as `max` or -1.
  const least = (limit: number, machine: number) => (limit > 0 ? Math.min(limit, machine) : machine);
  return { cpus: least(quota / period, availableParallelism()), memory: least(memory, totalmem()) };
}
