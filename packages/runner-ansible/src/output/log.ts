import type { Logger, Step } from "@coxswain/core";
import type { AnsibleSettings } from "../settings.ts";
import { failureOf, type JobEvent } from "./events.ts";

const MAX_FIELD = 16 * 1024;
const WARNINGS = new Set(["warning", "system_warning", "deprecated"]);

export interface LogPolicy {
  events: NonNullable<AnsibleSettings["logEvents"]>;
  /** Adds Ansible's own output to the line of each task. */
  verbose: boolean;
  /** Logs all of Ansible's own output. */
  wholeOutput: boolean;
  mask(text: string): string;
}

export function logEvent(log: Logger, policy: LogPolicy, event: JobEvent, step: Step | undefined): void {
  const data = event.event_data;
  const stdout = event.stdout.trim();
  // Masking comes first, since half of a secret would no longer be recognised.
  const clip = (text: string) => (text.length > MAX_FIELD ? `${policy.mask(text).slice(0, MAX_FIELD)}...` : text);

  if (policy.wholeOutput && stdout) log.info(clip(stdout));
  if (policy.events === "nothing") return;
  if (policy.events === "everything") {
    log.info(event.event, { eventData: data, output: clip(stdout) || undefined });
  } else if (step) {
    const isDebug = /^(ansible\.(builtin|legacy)\.)?debug$/.test(data.task_action ?? "");
    const output = (policy.verbose || isDebug) && stdout ? { output: clip(stdout) } : undefined;
    const fields = { result: step.result, duration: step.duration, ...output };
    if (step.result !== "failed") log[step.result === "skipped" ? "debug" : "info"](step.name, fields);
    else {
      const failure = { ...fields, error: clip(failureOf(data.res)), path: data.task_path };
      if (data.ignore_errors) log.info(step.name, { ...failure, ignored: true });
      else log.warn(step.name, failure);
    }
  } else if (event.event === "runner_item_on_ok" && stdout && (policy.verbose || data.task_action?.endsWith("debug"))) {
    log.info(data.task ?? "", { output: clip(stdout) });
  } else if (WARNINGS.has(event.event) && stdout) log.warn(clip(stdout));
}
