import { readFileSync, rmSync } from "node:fs";
import type { Run } from "@coxswain/core";

/** Tells core what `coxswain_reads.py` has noted of a run's tasks. What is not told counts as a look at a status. */
export function explainReads(run: Pick<Run, "explainReads">, file: string): void {
  try {
    // A run that was killed may have left half a line.
    const lines = readFileSync(file, "utf8").split("\n").slice(0, -1);
    rmSync(file);
    for (const line of lines) run.explainReads(JSON.parse(line));
  } catch {}
}
