import { Counter, Gauge, Histogram, type Registry, Summary } from "prom-client";
import { z } from "zod";

const MAX_METRICS = 1000;
const TYPES = { counter: Counter, gauge: Gauge, histogram: Histogram, summary: Summary };
// As in ansible-operator, a summary has only its sum and count.
const NO_QUANTILES = { percentiles: [] };

// The module sends null for each option that a task leaves out.
const amount = z.number().nullish();
const flag = z.boolean().nullish();
const observation = z.object({ observe: amount }).nullish();

const updateSchema = z.object({
  name: z.string().regex(/^[a-zA-Z_:][\w:]{0,199}$/, "expected a Prometheus metric name of at most 200 characters"),
  description: z.string().max(1000).nullish(),
  counter: z.object({ increment: flag, add: z.number().min(0, "a counter cannot decrease").nullish() }).nullish(),
  gauge: z
    .object({ set: amount, increment: flag, decrement: flag, add: amount, subtract: amount, set_to_current_time: flag })
    .nullish(),
  histogram: observation,
  summary: observation,
});

type Update = z.output<typeof updateSchema>;
type Type = keyof typeof TYPES;
type Metric = InstanceType<(typeof TYPES)[Type]>;

/** The metrics that playbooks keep with `osdk_metric`. */
export class UserMetrics {
  readonly #registry: Registry;
  readonly #metrics = new Map<string, Metric>();

  constructor(registry: Registry) {
    this.#registry = registry;
  }

  /** Throws, with words for the task's author, when the update cannot be made. */
  update(body: unknown): void {
    const parsed = updateSchema.safeParse(body);
    if (!parsed.success) throw new Error(z.prettifyError(parsed.error));
    const update = parsed.data;
    const [type, ...others] = (Object.keys(TYPES) as Type[]).filter((name) => update[name]);
    if (!type || others.length > 0) throw new Error("expected exactly one of counter, gauge, histogram and summary");
    const metric = this.#metrics.get(update.name) ?? this.#create(type, update);
    if (!(metric instanceof TYPES[type])) throw new Error(`${update.name} exists, and is not a ${type}`);

    if (metric instanceof Counter) metric.inc(update.counter?.increment ? 1 : (update.counter?.add ?? 0));
    else if (metric instanceof Gauge) updateGauge(metric, update.gauge ?? {});
    else metric.observe((update.histogram ?? update.summary)?.observe ?? 0);
  }

  clear(): void {
    for (const name of this.#metrics.keys()) this.#registry.removeSingleMetric(name);
    this.#metrics.clear();
  }

  #create(type: Type, { name, description }: Update): Metric {
    if (this.#metrics.size >= MAX_METRICS) throw new Error(`there are already ${MAX_METRICS} user metrics`);
    // One series under two names would make Prometheus refuse the whole page.
    const stem = name.replace(/_(bucket|sum|count)$/, "");
    const owner = this.#registry.getSingleMetric(stem);
    const series = type === "histogram" || type === "summary" ? ["", "_bucket", "_sum", "_count"] : [""];
    const isTaken = series.some((suffix) => this.#registry.getSingleMetric(name + suffix));
    if (isTaken || owner instanceof Histogram || owner instanceof Summary) throw new Error(`the name ${name} is taken`);
    const metric = new TYPES[type]({ name, help: description || name, registers: [this.#registry], ...NO_QUANTILES });
    this.#metrics.set(name, metric);
    return metric;
  }
}

function updateGauge(gauge: Gauge, change: NonNullable<Update["gauge"]>): void {
  if (change.increment) gauge.inc();
  else if (change.decrement) gauge.dec();
  else if (change.add) gauge.inc(change.add);
  else if (change.subtract) gauge.dec(change.subtract);
  else if (typeof change.set === "number") gauge.set(change.set);
  else if (change.set_to_current_time) gauge.setToCurrentTime();
}
