import type * as z from "zod";
import { formatPath } from "../field-path.ts";
import type { NoteProblem } from "../problem.ts";
import type { FieldPath } from "../watch.ts";
import { unsetVariableIn } from "../yaml/variables.ts";
import { normalizeKeys } from "./keys.ts";
import { isMap } from "./values.ts";
import { type CheckedWatch, watchSchema } from "./watch-input.ts";

const ESSENTIAL = ["group", "version", "kind", "role", "playbook", "runner"];

/** Reports what does not fit the schema. The rest is returned where it can be, so that later checks have their say. */
export function checkWatch(entry: unknown, report: NoteProblem, strict: boolean): CheckedWatch | undefined {
  const input = normalizeKeys(watchSchema, entry, report, strict);
  const { data, error } = watchSchema.safeParse(input);
  if (!error) return data;
  for (const issue of error.issues) reportIssue(issue, input, report);

  const faulty = new Set(error.issues.map(({ path }) => path[0]));
  if (!isMap(input) || ESSENTIAL.some((key) => faulty.has(key))) return undefined;
  return watchSchema.safeParse(Object.fromEntries(Object.entries(input).filter(([key]) => !faulty.has(key)))).data;
}

/** The schema's messages say what is expected; this adds where, and what came instead. */
function reportIssue(issue: z.core.$ZodIssue, input: unknown, report: NoteProblem): void {
  const path = issue.path as FieldPath;
  const name = formatPath(path) || "a watch";
  const written = path.reduce<unknown>((parent, key) => (parent as Record<string, unknown> | undefined)?.[key], input);
  const got = (issue.code === "custom" && issue.params?.got) || written;
  if (got === undefined) {
    report("error", path, `${name} is missing`, `add ${issue.message}`);
    return;
  }
  const unset = typeof got === "string" && unsetVariableIn(got);
  const hint = unset ? `set ${unset}, or give a default: \${${unset}:-value}` : `it must be ${issue.message}`;
  report("error", path, `${name} cannot be ${describe(got)}`, hint);
}

function describe(value: unknown): string {
  if (Array.isArray(value)) return value.length > 0 ? "a list" : "an empty list";
  if (isMap(value)) return "a map";
  if (typeof value !== "string") return value === null ? "empty" : String(value);
  return JSON.stringify(value.length > 80 ? `${value.slice(0, 80)}…` : value);
}
