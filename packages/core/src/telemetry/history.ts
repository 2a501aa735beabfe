import { idOf } from "../kube/objects.ts";
import type { Step } from "../model/contract.ts";
import type { Explanation, IgnoredEvents, RunRecord } from "../model/explanation.ts";
import { BoundedMap } from "../support/collections.ts";
import { truncate } from "../support/text.ts";
import type { IgnoredEvent } from "../triggers/listener.ts";

const LIMITS = { resources: 5000, runs: 10, ignored: 20, slowestSteps: 5, changedSteps: 20, stepName: 200 };
const RUNS_COMPARED = 3;

interface Entry {
  runs: RunRecord[];
  ignored: IgnoredEvents[];
}

/** The recent past of the resources that were active last, by UID. */
export class History {
  readonly #entries = new BoundedMap<string, Entry>(LIMITS.resources);

  /** The record stays the caller's to complete. */
  addRun(uid: string, record: RunRecord): void {
    const entry = this.#touch(uid);
    entry.runs = [record, ...entry.runs].slice(0, LIMITS.runs);
  }

  addIgnored(uid: string, { cause, object, paths }: IgnoredEvent): void {
    const entry = this.#touch(uid);
    const subject = object && idOf(object);
    const twin = entry.ignored.find(
      (other) => other.cause === cause && (other.object && idOf(other.object)) === subject,
    );
    const latest = { cause, object, paths, count: (twin?.count ?? 0) + 1, lastAt: new Date().toISOString() };
    entry.ignored = [latest, ...entry.ignored.filter((other) => other !== twin)].slice(0, LIMITS.ignored);
  }

  of(uid: string): Pick<Explanation, "runs" | "ignored" | "alwaysChanged"> {
    const { runs = [], ignored = [] } = this.#entries.get(uid) ?? {};
    const [last, ...earlier] = runs.filter(({ result }) => result === "succeeded").slice(0, RUNS_COMPARED);
    const inAll = (name: string) => earlier.length > 0 && earlier.every((run) => run.changedSteps.includes(name));
    return structuredClone({ runs, ignored, alwaysChanged: last?.changedSteps.filter(inAll) ?? [] });
  }

  forget(uid: string): void {
    this.#entries.delete(uid);
  }

  #touch(uid: string): Entry {
    const entry = this.#entries.get(uid) ?? { runs: [], ignored: [] };
    this.#entries.set(uid, entry);
    return entry;
  }
}

export function addStep(record: RunRecord, { name: fullName, duration, result }: Step): void {
  const name = truncate(fullName, LIMITS.stepName);
  const steps = [...record.slowestSteps, { name, duration, result }];
  record.slowestSteps = steps.sort((a, b) => b.duration - a.duration).slice(0, LIMITS.slowestSteps);
  const { changedSteps } = record;
  if (result === "changed" && changedSteps.length < LIMITS.changedSteps && !changedSteps.includes(name)) {
    changedSteps.push(name);
  }
}
