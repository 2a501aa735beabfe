import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { containerLimits, processBudget } from "../src/queue/process-budget.ts";

describe("the budget of processes", () => {
  const MiB = 2 ** 20;

  test.for([
    [8, 8192, 8],
    [0.5, 768, 2],
    [2.5, 4096, 3],
    [16, 512, 2],
    [4, 128, 1],
  ])("%d CPUs and %d MiB hold %d", ([cpus, memory, budget]) => {
    expect(processBudget({ cpus, memory: memory * MiB })).toBe(budget);
  });

  test.for([
    [
      { "cpu.max": "50000 100000\n", "memory.max": `${64 * MiB}\n` },
      { cpus: 0.5, memory: 64 * MiB },
    ],
    [
      { "cpu/cpu.cfs_quota_us": "25000", "cpu/cpu.cfs_period_us": "100000", "memory/memory.limit_in_bytes": `${MiB}` },
      { cpus: 0.25, memory: MiB },
    ],
    [{ "cpu.max": "max 100000\n", "memory.max": "max\n" }, { cpus: availableParallelism() }],
    [{}, { cpus: availableParallelism() }],
  ])("is read from the cgroup %j", ([files, limits]) => {
    const root = mkdtempSync(join(tmpdir(), "cgroup-"));
    onTestFinished(() => rmSync(root, { recursive: true }));
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(root, name)), { recursive: true });
      writeFileSync(join(root, name), text);
    }
    expect(containerLimits(root)).toMatchObject(limits);
  });
});
