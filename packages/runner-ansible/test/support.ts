import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

/** A new folder with these files in it. */
export function folderWith(files = {}) {
  const dir = mkdtempSync(join(tmpdir(), "rig-"));
  const write = (path, text) => {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), text);
  };
  for (const [path, text] of Object.entries(files)) write(path, text);
  return { dir, write, [Symbol.dispose]: () => rmSync(dir, { recursive: true, force: true }) };
}

export function recordingLogger(lines = []) {
  const method = (level) => (message, fields) => lines.push({ level, message, ...fields });
  const log = Object.fromEntries(["debug", "info", "warn", "error"].map((level) => [level, method(level)]));
  return { ...log, lines, child: () => recordingLogger(lines) };
}
