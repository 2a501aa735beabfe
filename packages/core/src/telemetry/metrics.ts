import type { Gvk } from "@coxswain/watches";
import { Counter, exponentialBuckets, Gauge, Histogram, type Registry } from "prom-client";
import { typeOf } from "../kube/objects.ts";
import type { Reason, Step } from "../model/contract.ts";
import type { IgnoredCause } from "../model/events.ts";
import { priorityOf } from "../model/reasons.ts";
import { truncate } from "../support/text.ts";

export type RunResult = "success" | "requeue_after" | "error";
export type ResourceState = "running" | "queued" | "paused" | "failed" | "ready";

/** What a controller is asked at each scrape. */
export interface Readings {
  limit: number;
  depth(): number;
  /** When each run under way began, in milliseconds since the epoch. */
  startTimes(): number[];
  resources(): Iterable<{ name: string; namespace?: string; state: ResourceState }>;
}

export type ControllerMetrics = ReturnType<Metrics["forController"]>;

const SECONDS = exponentialBuckets(0.005, 2, 18);
// Task names can be templates, and so endless.
const MOST_TASK_NAMES = 200;

/** The metrics of one operator. Those without the `coxswain_` prefix are what existing dashboards query. */
export class Metrics {
  readonly #controllers = new Map<string, Readings>();
  readonly #all: ReturnType<typeof define>;

  constructor(registry: Registry, perResource: boolean) {
    this.#all = define(registry, this.#controllers, perResource);
  }

  forController(gvk: Gvk, readings: Readings) {
    const all = this.#all;
    const short = `${gvk.kind}-${gvk.version}-controller`.toLowerCase();
    const controller = this.#controllers.has(short) ? `${gvk.group}-${short}` : short;
    const GVK = `${gvk.group ? typeOf(gvk).apiVersion : `/${gvk.version}`}, Kind=${gvk.kind}`;
    const queue = { name: controller, controller };
    const tasks = new Set<string>();
    this.#controllers.set(controller, readings);
    // Rates need the series to exist before the first event.
    for (const result of ["success", "error", "requeue", "requeue_after"]) all.total.inc({ controller, result }, 0);
    all.errors.inc({ controller }, 0);
    all.adds.inc(queue, 0);
    all.retries.inc(queue, 0);

    return {
      queued: () => all.adds.inc(queue),
      retried: () => all.retries.inc(queue),
      slowed: () => all.slowed.inc({ controller }),
      ignored: (cause: IgnoredCause) => all.ignored.inc({ controller, cause }),
      started(reasons: readonly Reason[], wait: number) {
        all.runs.inc({ controller, reason: reasons[0]?.type ?? "" });
        all.queueTime.observe(queue, wait / 1000);
        all.wait.observe({ controller, priority: priorityOf(reasons) }, wait / 1000);
      },
      ended(result: RunResult, duration: number) {
        all.total.inc({ controller, result });
        if (result === "error") all.errors.inc({ controller });
        all.results.inc({ GVK, result: result === "error" ? "failed" : "succeeded" });
        all.reconciles.observe({ GVK }, duration / 1000);
        all.reconcileTime.observe({ controller }, duration / 1000);
        all.workTime.observe(queue, duration / 1000);
      },
      step({ name, duration }: Step) {
        const task = truncate(name, 100);
        if (tasks.size < MOST_TASK_NAMES) tasks.add(task);
        all.tasks.observe({ controller, task: tasks.has(task) ? task : "<other>" }, duration / 1000);
      },
    };
  }
}

function define(registry: Registry, controllers: Map<string, Readings>, perResource: boolean) {
  const registers = [registry];
  const counter = (name: string, help: string, ...labelNames: string[]) =>
    new Counter({ name, help, labelNames, registers });
  const histogram = (name: string, help: string, labelNames: string[], buckets = SECONDS) =>
    new Histogram({ name, help, labelNames, buckets, registers });
  const gauge = (name: string, help: string, labelNames: string[], read: (readings: Readings) => number) =>
    new Gauge({
      name,
      help,
      labelNames,
      registers,
      collect() {
        for (const [controller, readings] of controllers) {
          this.set(Object.fromEntries(labelNames.map((label) => [label, controller])), read(readings));
        }
      },
    });
  const [own, queue] = [["controller"], ["name", "controller"]];
  const longest = ({ startTimes }: Readings) => Math.max(0, ...startTimes().map((at) => (Date.now() - at) / 1000));

  gauge("controller_runtime_active_workers", "Runs under way", own, ({ startTimes }) => startTimes().length);
  gauge("controller_runtime_max_concurrent_reconciles", "Most runs at once", own, ({ limit }) => limit);
  gauge("workqueue_depth", "Resources that are due to run", queue, ({ depth }) => depth());
  gauge("workqueue_longest_running_processor_seconds", "Age of the oldest run under way", queue, longest);
  if (perResource) defineResourceState(registry, controllers);
  return {
    results: counter("ansible_operator_reconcile_result", "Runs by result", "GVK", "result"),
    reconciles: histogram("ansible_operator_reconciles", "Seconds that runs take", ["GVK"]),
    total: counter("controller_runtime_reconcile_total", "Runs by result", "controller", "result"),
    errors: counter("controller_runtime_reconcile_errors_total", "Failed runs", "controller"),
    reconcileTime: histogram("controller_runtime_reconcile_time_seconds", "Time that runs take", own),
    adds: counter("workqueue_adds_total", "Times that a resource became due", ...queue),
    retries: counter("workqueue_retries_total", "Retries that were planned", ...queue),
    queueTime: histogram("workqueue_queue_duration_seconds", "Time from being due to starting", queue),
    workTime: histogram("workqueue_work_duration_seconds", "Time that runs take", queue),
    runs: counter("coxswain_runs_total", "Runs by their most urgent reason", "controller", "reason"),
    ignored: counter("coxswain_ignored_events_total", "Events that were no reason to run", "controller", "cause"),
    slowed: counter("coxswain_loop_delays_total", "Events delayed because runs keep causing runs", "controller"),
    wait: histogram("coxswain_wait_seconds", "Time from being due to starting", [...own, "priority"]),
    tasks: histogram("coxswain_task_duration_seconds", "Time that tasks take", [...own, "task"], [0.1, 1, 10, 100]),
  };
}

function defineResourceState(registry: Registry, controllers: Map<string, Readings>): void {
  new Gauge({
    name: "coxswain_resource_state",
    help: "1 for the state of each resource that this replica runs",
    labelNames: ["controller", "namespace", "name", "state"],
    registers: [registry],
    collect() {
      this.reset();
      for (const [controller, readings] of controllers) {
        for (const { name, namespace = "", state } of readings.resources())
          this.set({ controller, namespace, name, state }, 1);
      }
    },
  });
}
