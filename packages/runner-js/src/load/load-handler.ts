import type { Handler } from "../api/handler.ts";
import * as api from "../api/index.ts";
import { describeError } from "../invoke/describe-error.ts";
import { flawOf } from "./check-handler.ts";

/** Imports a file's default export, as it is on disk now, and compiles TypeScript on the way. */
export async function loadHandler(file: string): Promise<Handler> {
  // The entry of jiti that a bundler can follow.
  const { createJiti } = await import("jiti/static");
  // A project need not have this package installed.
  const virtualModules = { "@coxswain/runner-js": api };
  const jiti = createJiti(file, { virtualModules, tsconfigPaths: true, fsCache: false, moduleCache: false });
  const handler = await jiti.import(file, { default: true }).catch((error: unknown) => {
    throw new Error(`${file} failed to load: ${explain(error)}`);
  });
  const flaw = flawOf(handler);
  if (flaw) throw new Error(`${file} has the wrong default export: ${flaw}`);
  return handler as Handler;
}

/** The compiler gives the place on a line of its own, and Node lists the importers of a missing module. */
function explain(error: unknown): string {
  return describeError(error)
    .replace(/\nRequire stack:(\n- .*?)+(?= \(\S+:\d+\)$|$)/, "")
    .replace(/\s*\n\s*(\S.*:\d+):\d+.*$/, " ($1)");
}
