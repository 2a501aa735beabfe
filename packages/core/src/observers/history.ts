import { LRUCache } from "lru-cache";
import { idOf } from "../kube/objects.ts";
import type { Step } from "../model/contract.ts";
import type { Observer, ResourceEvent, ResourceRef } from "../model/events.ts";
import type { Explanation, IgnoredEvents, RunRecord } from "../model/explanation.ts";
import { truncate } from "../support/text.ts";

const LIMITS = {
  resources: 5000,
  runs: 10,
  ignored: 20,
  slowestSteps: 5,
  changedSteps: 20,
  stepName: 200,
  message: 500,
};
const RUNS_COMPARED = 3;

/** Each list has the newest first. */
interface Past {
  runs: RunRecord[];
  ignored: IgnoredEvents[];
}

/** The recent past of the resources that were active last. */
export class History {
  readonly #pasts = new LRUCache<string, Past>({ max: LIMITS.resources });

  readonly observe: Observer = (event) => {
    if (event.type === "api-call") return;
    const id = identify(event.resource);
    if (event.type === "removed") this.#pasts.delete(id);
    else if (event.type === "ignored") addIgnored(this.#open(id), event);
    else if (event.type === "run-started") addRun(this.#open(id), event);
    else if (event.type === "step-ended" || event.type === "run-ended") {
      const record = this.#pasts.get(id)?.runs.find((run) => run.id === event.run);
      if (!record) return;
      if (event.type === "step-ended") addStep(record, event.step);
      else endRun(record, event);
    }
  };

  of(resource: ResourceRef): Pick<Explanation, "runs" | "ignored" | "alwaysChanged"> {
    const { runs = [], ignored = [] } = this.#pasts.peek(identify(resource)) ?? {};
    const [last, ...earlier] = runs.filter(({ result }) => result === "succeeded").slice(0, RUNS_COMPARED);
    const inAll = (name: string) => earlier.length > 0 && earlier.every((run) => run.changedSteps.includes(name));
    return structuredClone({ runs, ignored, alwaysChanged: last?.changedSteps.filter(inAll) ?? [] });
  }

  #open(id: string): Past {
    const known = this.#pasts.get(id);
    if (known) return known;
    const past = { runs: [], ignored: [] };
    this.#pasts.set(id, past);
    return past;
  }
}

/** The watches of two versions of a kind each have their own runs of one object. */
function identify({ apiVersion, uid }: ResourceRef): string {
  return `${uid} ${apiVersion}`;
}

function addIgnored(past: Past, { cause, object, paths }: ResourceEvent & { type: "ignored" }): void {
  const subject = object && idOf(object);
  const twin = past.ignored.find((other) => other.cause === cause && (other.object && idOf(other.object)) === subject);
  const latest = { cause, object, paths, count: (twin?.count ?? 0) + 1, lastAt: new Date().toISOString() };
  past.ignored = [latest, ...past.ignored.filter((other) => other !== twin)].slice(0, LIMITS.ignored);
}

function addRun(past: Past, { run: id, reasons, wait }: ResourceEvent & { type: "run-started" }): void {
  const startedAt = new Date().toISOString();
  const record: RunRecord = {
    id,
    reasons: [...reasons],
    startedAt,
    wait,
    result: "running",
    slowestSteps: [],
    changedSteps: [],
  };
  past.runs = [record, ...past.runs].slice(0, LIMITS.runs);
}

function addStep(record: RunRecord, { name: fullName, duration, result }: Step): void {
  const name = truncate(fullName, LIMITS.stepName);
  const steps = [...record.slowestSteps, { name, duration, result }];
  record.slowestSteps = steps.sort((a, b) => b.duration - a.duration).slice(0, LIMITS.slowestSteps);
  const { changedSteps } = record;
  if (result === "changed" && changedSteps.length < LIMITS.changedSteps && !changedSteps.includes(name)) {
    changedSteps.push(name);
  }
}

function endRun(record: RunRecord, { duration, result, message }: ResourceEvent & { type: "run-ended" }): void {
  record.duration = duration;
  record.result = result;
  if (message !== undefined) record.message = truncate(message, LIMITS.message);
}
