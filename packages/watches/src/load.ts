import { createReadStream } from "node:fs";
import { resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { WatchesError } from "./problem.ts";
import { resolveList, type WatchesOptions } from "./resolve/list.ts";
import type { Watch } from "./watch.ts";
import { readYaml } from "./yaml/document.ts";

const MAX_BYTES = 1024 * 1024;
const ENCODING_BY_BOM: Record<string, string> = { fffe: "utf-16le", feff: "utf-16be" };

/** Reads a watches.yaml, disabled watches included. Throws a `WatchesError` with all that is wrong. */
export async function loadWatches(file: string, options: WatchesOptions = {}): Promise<Watch[]> {
  const text = await readText(file, resolve(options.cwd ?? ".", file));
  return resolveList(readYaml(text, file, options.env ?? {}), options);
}

async function readText(file: string, path: string): Promise<string> {
  const refusal = (message: string, hint: string, line = 1) =>
    new WatchesError([{ severity: "error", message, hint, path: [], position: { file, line, column: 1 } }]);

  const bytes = await buffer(createReadStream(path, { end: MAX_BYTES })).catch((error: NodeJS.ErrnoException) => {
    throw refusal(error.code === "ENOENT" ? "the file does not exist" : error.message, `looked for ${path}`);
  });
  if (bytes.length > MAX_BYTES) throw refusal("the file is larger than 1 MiB", "move large vars into the role");
  const text = new TextDecoder(ENCODING_BY_BOM[bytes.toString("hex", 0, 2)]).decode(bytes);
  const garbled = text.split("\n").findIndex((line) => /[\uFFFD\0]/.test(line));
  if (garbled >= 0) throw refusal("this line is not valid UTF-8", "save the file as UTF-8", garbled + 1);
  return text;
}
