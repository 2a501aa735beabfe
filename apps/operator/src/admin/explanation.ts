import type { Explanation, IgnoredCause, IgnoredEvents, Reason, ReasonType, RunRecord } from "@coxswain/core";
import { formatDuration, nameOf, type Paint, printable, type Style } from "../terminal.ts";

const RESULTS: Record<RunRecord["result"], Style> = {
  running: "blue",
  succeeded: "green",
  failed: "red",
  cancelled: "yellow",
};
const EVENTS = { create: "was created", update: "changed", delete: "was deleted" };

const READINESS: Record<NonNullable<Reason["readiness"]>, string> = {
  ready: "became ready",
  progressing: "is no longer ready",
  failing: "began to fail",
  completed: "completed",
  failed: "failed",
};

const REASONS: Record<ReasonType, string> = {
  created: "it was created",
  changed: "it changed",
  deleting: "it is being deleted",
  requested: "a run was requested",
  dependent: "a dependent changed",
  settled: "the status of a dependent settled",
  trigger: "a trigger fired",
  startup: "the operator started",
  downtime: "it changed while the operator was down",
  resync: "its reconcile period is up",
  requeue: "the last run asked for another",
  retry: "the last run failed",
};

const CAUSES: Record<IgnoredCause, string> = {
  "own-write": "written by its own run",
  "status-only": "only the status changed",
  "ignored-path": "listed under ignoreChanges",
  "metadata-only": "only metadata changed",
  paused: "the resource is paused",
  startup: "it existed at start",
};

export function renderExplanation(explanation: Explanation, now: number, paint: Paint): string {
  const { resource, paused, elsewhere, runs, alwaysChanged, ignored, next } = explanation;
  const ago = (time: string) => `${formatDuration(Math.max(0, now - Date.parse(time)))} ago`;
  const section = (title: string, lines: string[]) =>
    lines.length > 0 ? ["", paint("bold", title), ...lines.map((line) => `  ${line}`)] : [];

  const lines = [paint("bold", nameOf(resource))];
  if (paused) lines.push(paint("yellow", "Paused by the annotation coxswain/paused."));
  if (elsewhere) {
    const holder = elsewhere.holder ? `ask the replica ${printable(elsewhere.holder)}` : "no replica holds it now";
    lines.push(paint("yellow", `This replica does not run shard ${elsewhere.shard}: ${holder}.`));
  }
  const history = runs.flatMap((run) => renderRun(run, ago(run.startedAt), paint));
  lines.push(
    ...section("Runs, newest first", runs.length > 0 ? history : ["none since the operator started"]),
    ...section("Tasks that report a change on every run", alwaysChanged.map(printable)),
    ...section(
      "Events that were no reason to run",
      ignored.map((events) => renderIgnored(events, ago(events.lastAt))),
    ),
    ...section("Next run", elsewhere ? [] : [renderNext(next, now)]),
  );
  return lines.join("\n");
}

function renderRun(run: RunRecord, started: string, paint: Paint): string[] {
  const took =
    run.duration === undefined ? "" : ` ${run.result === "succeeded" ? "in" : "after"} ${formatDuration(run.duration)}`;
  const slowest = run.slowestSteps.slice(0, 3).map(({ name, duration }) => `${name} (${formatDuration(duration)})`);
  const details = {
    because: run.reasons.map(describeReason),
    message: run.message?.split("\n") ?? [],
    changed: [run.changedSteps.join(", ")],
    slowest: [slowest.join(", ")],
  };
  return [
    `${started}: ${paint(RESULTS[run.result], run.result)}${took}, waited ${formatDuration(run.wait)} ${paint("dim", `(run ${run.id})`)}`,
    ...Object.entries(details).flatMap(([label, texts]) =>
      texts
        .filter(Boolean)
        .map((text, index) => `  ${paint("dim", (index ? "" : label).padEnd(8))} ${printable(text)}`),
    ),
  ];
}

function describeReason({ type, object, event = "update", paths, manager, readiness }: Reason): string {
  if (type === "settled" && object) {
    return readiness ? `${nameOf(object)} ${READINESS[readiness]}` : `the status of ${nameOf(object)} changed`;
  }
  const what = object ? `${nameOf(object)} ${EVENTS[event]}` : REASONS[type];
  const when = object && type === "downtime" ? " while the operator was down" : "";
  return `${what}${at(paths)}${manager ? `, by ${manager}` : ""}${when}`;
}

function renderIgnored({ cause, object, paths, count }: IgnoredEvents, last: string): string {
  return printable(`${count}× ${object ? nameOf(object) : "the resource"}${at(paths)}: ${CAUSES[cause]} (${last})`);
}

function renderNext(next: Explanation["next"], now: number): string {
  if (!next) return "when there is a reason";
  const wait = Date.parse(next.dueAt) - now;
  const reasons = next.reasons.map(describeReason).join("; ");
  return printable(`${wait > 0 ? `in ${formatDuration(wait)}` : "as soon as there is room"}: ${reasons}`);
}

const at = (paths: string[] = []) => (paths.length > 0 ? ` at ${paths.join(", ")}` : "");
