import { isRecord, type Run } from "@coxswain/core";
import type { EventData, JobEvent } from "./events.ts";
import type { NameMarker } from "./name-marker.ts";

/** As deep as the mask goes. */
const DEEPEST = 256;

/** The keys that Ansible itself puts into a result, and those of the objects that results commonly hold. */
const RESULT_KEYS = new Set(
  `ansible_facts ansible_loop_var apiVersion attempts censored changed cmd data delta diff end exception
  failed false_condition invocation item kind localhost metadata method module_args module_stderr module_stdout msg name
  namespace rc resources result results skip_reason skipped start stderr stderr_lines stdout stdout_lines unreachable
  warnings`.split(/\s+/),
);

/** The words with which Ansible frames what it prints. */
const FIXED_WORDS = new RegExp(
  [
    String.raw`^(?:ok|changed|failed|fatal|skipping): (?:\[localhost\])?(?:: (?:FAILED|UNREACHABLE)!)?`,
    String.raw`^localhost +: ok=\d+(?: +(?:changed|unreachable|failed|skipped|rescued|ignored)=\d+)+`,
    String.raw`^(?:PLAY RECAP|PLAYBOOK:|\.\.\.ignoring)`,
    `"(?:${[...RESULT_KEYS].join("|")})": (?:true|false|null)?`,
  ].join("|"),
  "gm",
);

/** The fields of an event's data that never hold a template's result. */
const FIXED_FIELD = /(^|_)uuid$|^(task_action|resolved_action|role|start|end)$/;
const HOST_FIELD = /^(host|remote_addr|pattern|play_pattern)$/;
const LOCAL = /^(localhost|127\.0\.0\.1)$/;

const TASK_BANNER = /^(\s*(?:TASK|RUNNING HANDLER) \[)(.*)(\] \*+(?:\ntask path: |$))(.*)$/s;

const TASK_WARNING = /^(\[WARNING\]: (?:TASK|HANDLER): )(.*)(: The loop variable .*)$/s;

/** By event, the output that names something: fixed words, the name, fixed words, and the rest. */
const NAMING_LINES: Record<string, RegExp | undefined> = {
  playbook_on_play_start: /^(\s*PLAY \[)(.*)(\] \*+)$/s,
  playbook_on_task_start: TASK_BANNER,
  playbook_on_handler_task_start: TASK_BANNER,
  playbook_on_include: /^(included: )(.*?)( for (?:localhost)?)(.*)$/s,
  playbook_on_notify: /^(NOTIFIED HANDLER )(.*)( for (?:localhost)?)(.*)$/s,
  runner_retry: /^(FAILED - RETRYING: \[localhost\]: )(.*?)( \(\d+ retries left\)\.)(.*)$/s,
  verbose: /^(Notification for handler )(.*)( has been saved\.)$/s,
};

/**
 * Marks as verbatim what in an event is Ansible's wording or the project's spelling, so that a Secret that holds
 * `failed` or a role's name leaves it readable. Each result must still pass the run's mask.
 */
export class EventMarker {
  readonly #run: Pick<Run, "verbatim">;
  readonly names: NameMarker;

  constructor(run: Pick<Run, "verbatim">, names: NameMarker) {
    this.#run = run;
    this.names = names;
  }

  /** What Ansible printed for the event. */
  markOutput({ event, stdout, event_data: data }: JobEvent): string {
    const [, before, name = "", after = "", rest = ""] = NAMING_LINES[event]?.exec(stdout) ?? [];
    if (before === undefined) return this.#markText(stdout);
    const marked = this.#run.verbatim(before) + this.#markName(event, data, name) + this.#run.verbatim(after);
    return marked + (rest === data.task_path ? this.names.markFile(rest) : this.#markText(rest));
  }

  /** A warning that Ansible gave during `task`. */
  markWarning(task: EventData, text: string): string {
    const [, before, label = "", rest = ""] = TASK_WARNING.exec(text) ?? [];
    if (before === undefined) return this.names.markPaths(text);
    return this.#run.verbatim(before) + this.names.markLabel(task, label) + rest;
  }

  markData({ event, event_data: data }: JobEvent): Record<string, unknown> {
    const mark = (key: string, value: unknown) =>
      typeof value === "string" ? this.#markField(event, data, key, value) : this.#markResult(value, 0);
    return Object.fromEntries(Object.entries(data).map(([key, value]) => [this.#run.verbatim(key), mark(key, value)]));
  }

  #markName(event: string, data: EventData, name: string): string {
    if (event === "playbook_on_play_start") return this.names.markPlay(data, name);
    if (event === "playbook_on_include") return this.names.markIncluded(name);
    if (event === "playbook_on_notify" || event === "verbose") return this.names.markHandler(data, name);
    return this.names.markLabel(data, name);
  }

  #markField(event: string, data: EventData, key: string, text: string): string {
    if (FIXED_FIELD.test(key) || (HOST_FIELD.test(key) && LOCAL.test(text))) return this.#run.verbatim(text);
    if (key === "task") return this.names.markTask(data);
    if (key === "play") return this.names.markPlay(data, text);
    if (key === "task_path" || key === "playbook") return this.names.markFile(text);
    if (key === "name" || key === "handler" || key === "included_file") return this.#markName(event, data, text);
    return this.names.markPaths(text);
  }

  #markResult(value: unknown, depth: number): unknown {
    if (typeof value === "string") return this.names.markPaths(value);
    if (depth === DEEPEST) return value;
    if (Array.isArray(value)) return value.map((item) => this.#markResult(item, depth + 1));
    if (!isRecord(value)) return value;
    const markKey = (key: string) => (RESULT_KEYS.has(key) ? this.#run.verbatim(key) : key);
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [markKey(key), this.#markResult(item, depth + 1)]),
    );
  }

  #markText(text: string): string {
    return this.names.markPaths(text).replace(FIXED_WORDS, (words) => this.#run.verbatim(words));
  }
}
