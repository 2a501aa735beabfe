import type { Registry } from "prom-client";
import type { Explanation } from "./telemetry/explanation.ts";

export interface Operator {
  readonly metrics: Registry;
  /** Resolves once the runners are made and the watches begun. It does not wait for the cluster. */
  start(): Promise<void>;
  /** Lets runs end, saves checkpoints, gives up leadership and closes everything. */
  stop(): Promise<void>;
  /** What keeps the operator from being ready; empty when it is. */
  missing(): string[];
  /** The resources that match. `kind` may be in any letter case, plural, or followed by `.group`. */
  explain(query: { kind: string; name: string; namespace?: string }): Explanation[];
}
