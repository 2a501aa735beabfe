import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { loadWatches, type Problem, WatchesError, type WatchesOptions } from "../src/index.ts";

export const STORE = "- group: shop.example.com\n  version: v1\n  kind: Store\n  role: store\n";

/** Loads a watches.yaml in a fresh project that has the role `store`, `play.yml`, `store.ts` and the given files. */
export async function load(
  yaml: string | Buffer,
  { files = [], ...options }: WatchesOptions & { files?: string[] } = {},
) {
  const cwd = mkdtempSync(join(tmpdir(), "watches-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  for (const file of ["roles/store/tasks/main.yml", "play.yml", "store.ts", ...files]) {
    mkdirSync(dirname(join(cwd, file)), { recursive: true });
    writeFileSync(join(cwd, file), "");
  }
  writeFileSync(join(cwd, "watches.yaml"), yaml);
  const warnings: Problem[] = [];
  const watches = await loadWatches("watches.yaml", {
    cwd,
    onWarning: (warning) => warnings.push(warning),
    ...options,
  });
  return { cwd, watches, watch: watches[0], warnings: warnings.map(brief) };
}

export async function problemsOf(...args: Parameters<typeof load>): Promise<string[]> {
  const error = await load(...args).then(
    () => new Error("the file was accepted"),
    (thrown) => thrown,
  );
  if (!(error instanceof WatchesError)) throw error;
  return error.problems.map(brief);
}

const brief = ({ position, message, hint }: Problem) => `${position?.line}:${position?.column} ${message} (${hint})`;
