import { resolve } from "node:path";
import { type Locate, withPositions } from "../positions.ts";
import { type NoteProblem, type Problem, WatchesError } from "../problem.ts";
import { checkWatch } from "../schema/check.ts";
import type { WatchInput } from "../schema/watch-input.ts";
import type { Environment, FieldPath, Watch } from "../watch.ts";
import { resolveWatch } from "./watch.ts";

/** The surroundings in which watches are resolved. */
export interface WatchesOptions {
  /** For variables, overrides and the role search path. Empty by default. */
  env?: Environment;
  /** What relative paths start from. Default: the working directory. */
  cwd?: string;
  /** Makes unknown keys errors. */
  strict?: boolean;
  /** Called for each warning when there is no error; otherwise the `WatchesError` holds them. */
  onWarning?(warning: Problem): void;
}

/**
 * Checks watches that are given as objects, and fills in their defaults, as `loadWatches` does for a file. No `$VAR` is
 * replaced, and the input is not changed. Throws a `WatchesError` with all that is wrong.
 *
 * @example
 * ```ts
 * const watches = resolveWatches([
 *   { group: "shop.example.com", version: "v1", kind: "Store", handler: "./store.ts", timeout: "30s" },
 * ]);
 * ```
 */
export function resolveWatches(watches: readonly WatchInput[], options: WatchesOptions = {}): Watch[] {
  return resolveList({ value: watches, problems: [] }, options);
}

export function resolveList(
  { value, locate, problems: earlier }: { value: unknown; problems: Problem[]; locate?: Locate },
  { env = {}, cwd = ".", strict = false, onWarning }: WatchesOptions,
): Watch[] {
  const problems = [...earlier];
  const reportUnder =
    (...parent: FieldPath): NoteProblem =>
    (severity, below, message, hint) => {
      const path = [...parent, ...below];
      problems.push({ severity, message, hint, path, position: locate?.(path) });
    };

  const entries: unknown[] = Array.isArray(value) ? value : [];
  if (value !== null && !Array.isArray(value)) {
    reportUnder()("error", [], "the watches must be a list", `start each with a dash, as in "- group: example.com"`);
  } else if (entries.length === 0) {
    reportUnder()("warning", [], "there are no watches", "add one with a group, version, kind and role");
  }

  const taken = new Map<string, number>();
  const watches = entries.flatMap((entry, index) => {
    const report = reportUnder(index);
    const checked = checkWatch(entry, report, strict);
    const watch = checked && resolveWatch(checked, { env, cwd: resolve(cwd), report });
    if (!watch) return [];
    if (watch.enabled) {
      const type = `${watch.group && `${watch.group}/`}${watch.version} ${watch.kind}`;
      const first = taken.get(type);
      const place = first === undefined ? undefined : locate?.([first]);
      if (first === undefined) taken.set(type, index);
      else
        report(
          "error",
          ["kind"],
          `${type} is watched twice`,
          `the first is at ${place ? `line ${place.line}` : `index ${first}`}`,
        );
    }
    return locate ? withPositions(watch, (path) => locate([index, ...path])) : watch;
  });

  problems.sort((a, b) => (a.position?.line ?? 0) - (b.position?.line ?? 0));
  if (problems.some(({ severity }) => severity === "error")) throw new WatchesError(problems);
  for (const warning of problems) onWarning?.(warning);
  return watches;
}
