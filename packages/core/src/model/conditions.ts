import { isRecord, type KubeObject } from "../kube/objects.ts";
import { truncate } from "../support/text.ts";
import type { ConditionUpdate, Outcome, Report } from "./contract.ts";

type Condition = Record<string, unknown>;
type Status = Record<string, unknown>;

/** The limit of `metav1.Condition` is 32768 bytes, and a character can take four. */
export const LONGEST_MESSAGE = 8192;

export function conditionOf(object: KubeObject, type: string): Condition | undefined {
  return conditionsIn(statusOf(object)).find((condition) => condition.type === type);
}

/** Undefined for a status from ansible-operator, and where the CRD's schema prunes the field. */
export function observedGeneration(object: KubeObject): unknown {
  const condition = conditionOf(object, "Successful") ?? conditionOf(object, "Running");
  return condition?.observedGeneration ?? statusOf(object).observedGeneration;
}

/** The merge patch of the status that says that a run of `generation` is under way. */
export function whileRunning(object: KubeObject, generation: number | undefined, sawChange: boolean): Status {
  const running = { type: "Running", status: "True", reason: "Running", message: "Running reconciliation" };
  const successful = conditionOf(object, "Successful");
  const observed = observedGeneration(object);
  const isOutdated = successful && (observed === undefined ? sawChange : observed !== generation);
  return { conditions: merge(statusOf(object), isOutdated ? [running, off("Successful")] : [running], generation) };
}

/** The merge patch of the status that says how a run ended. */
export function afterRun(object: KubeObject, generation: number | undefined, outcome: Outcome): Status {
  const { details } = outcome;
  const own = outcome.ok
    ? [
        { type: "Running", status: "True", reason: "Successful", message: "Awaiting next reconciliation", ...details },
        { type: "Successful", status: "True", reason: "Successful", message: "Last reconciliation succeeded" },
        off("Failure"),
      ]
    : [
        off("Running"),
        off("Successful"),
        { type: "Failure", status: "True", reason: "Failed", message: outcome.message, ...details },
      ];
  return { ...reported(object, generation, outcome, own), observedGeneration: generation };
}

/** The merge patch with what the runner itself reported, and `more` conditions. */
export function reported(object: KubeObject, generation: number | undefined, report: Report, more: Condition[] = []) {
  const updates = [
    ...(report.conditions ?? []).map((update: ConditionUpdate) => ({ message: "", ...update })),
    ...more,
  ];
  const status = { ...statusOf(object), ...report.status };
  return { ...report.status, ...(updates.length > 0 && { conditions: merge(status, updates, generation) }) };
}

/** Replaces conditions by type, and leaves those of others exactly as they are. */
function merge(status: Status, updates: Condition[], generation: number | undefined): Condition[] {
  const conditions = conditionsIn(status);
  const now = new Date().toISOString().replace(/\.\d+/, "");
  for (const update of updates) {
    const index = conditions.findIndex(({ type }) => type === update.type);
    const earlier = conditions[index];
    const continues = earlier && earlier.status === update.status && earlier.reason === update.reason;
    const condition = { ...update };
    condition.message = truncate(String(update.message ?? ""), LONGEST_MESSAGE);
    condition.lastTransitionTime = (continues && earlier.lastTransitionTime) || now;
    if (generation) condition.observedGeneration = generation;
    conditions[index === -1 ? conditions.length : index] = condition;
  }
  return conditions;
}

function off(type: string): Condition {
  return { type, status: "False", reason: "", message: "" };
}

function statusOf({ status }: KubeObject): Status {
  return isRecord(status) ? status : {};
}

function conditionsIn({ conditions }: Status): Condition[] {
  return Array.isArray(conditions) ? conditions.filter(isRecord) : [];
}
