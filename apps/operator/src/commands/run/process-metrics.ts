import { collectDefaultMetrics, Gauge, type Registry } from "prom-client";
import manifest from "../../../package.json" with { type: "json" };

/** What belongs to the process and not to an operator, which core therefore leaves out. */
export function addProcessMetrics(registry: Registry): void {
  // The default of 10 ms would wake an idle operator a hundred times a second.
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 200 });
  new Gauge({
    name: "ansible_operator_build_info",
    help: "The version of Coxswain",
    labelNames: ["commit", "version"],
    registers: [registry],
  }).set({ commit: "unknown", version: manifest.version }, 1);
}
