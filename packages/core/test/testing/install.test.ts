import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { installTools, until } from "../../src/testing/index.ts";

// Stands in for conda, which cannot be made to stop half way. `npm run setup` uses the real one.
const CONDA = `#!/bin/sh
[ "$1" = --version ] && exit
PATH=/usr/bin:/bin
echo "$@" >> "$(dirname "$0")/../calls"
mkdir -p "$5/bin"
[ "$9" = slow ] && touch "$5/half" && exec sleep 600
echo "$9" > "$5/bin/tool"
`;

let root: string;
const setOf = (spec: string) => [{ name: "set", conda: [spec], programs: ["tool"] }];
const install = (spec: string, options = {}) => installTools(setOf(spec), { dir: join(root, "tools"), ...options });
const calls = () => readFileSync(join(root, "calls"), "utf8").trim().split("\n");

beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), "coxswain tools "));
  mkdirSync(join(root, "path"));
  writeFileSync(join(root, "path", "conda"), CONDA, { mode: 0o755 });
  vi.stubEnv("PATH", join(root, "path"));
});
afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(root, { recursive: true });
});

test("installs once, also when asked twice at once, and again when a pin changes", async () => {
  const [bin] = await Promise.all([install("tool=1"), install("tool=1")]);
  const onProgress = vi.fn();
  await install("tool=1", { onProgress });
  expect(onProgress).not.toHaveBeenCalled();
  expect(calls()).toEqual([expect.stringContaining("--override-channels --channel conda-forge tool=1")]);
  await install("tool=2");
  expect(readFileSync(join(bin, "tool"), "utf8")).toBe("tool=2\n");
});

test("starts afresh after an interruption, and takes over a dead installer's lock", async () => {
  const controller = new AbortController();
  const interrupted = install("slow", { signal: controller.signal });
  await until("half an install", () => existsSync(join(root, "tools/set/half")));
  controller.abort();
  await expect(interrupted).rejects.toThrow();
  const dead = execa("/bin/sh", ["-c", "exit"]);
  await dead;
  symlinkSync(String(dead.pid), join(root, "tools/set.lock"));

  expect(readFileSync(join(await install("tool=1"), "tool"), "utf8")).toBe("tool=1\n");
  expect(existsSync(join(root, "tools/set/half"))).toBe(false);
});

test("names the one thing to install when there is no installer", async () => {
  rmSync(join(root, "path", "conda"));
  await expect(install("tool=1")).rejects.toThrow("Install micromamba");
});
