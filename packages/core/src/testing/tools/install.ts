import { mkdir, readFile, realpath, rm, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { createEnvironment } from "./conda.ts";
import { lock } from "./lock.ts";
import type { Toolset } from "./toolsets.ts";

/** Where and how `installTools` works. */
export interface InstallOptions {
  /** Gets a folder for each toolset, and `bin` with links to their programs. */
  dir: string;
  /** Told of each step that takes time; never called when all is there. */
  onProgress?(message: string): void;
  signal?: AbortSignal;
}

// Compiling these would take longer than all the rest of an install.
const RARELY_IMPORTED = "/(ansible_collections/(?!kubernetes/)|ansible_test/|tests?/|mypyc?/)";

/**
 * Installs what is missing or out of date, and resolves to the folder to put on `PATH`. It is safe to interrupt, and
 * several processes may call it on one folder at once. When all is there, it needs no network.
 *
 * @example
 * ```ts
 * const binDir = await installTools([toolsets.controlPlane, toolsets.ansible], { dir: ".tools" });
 * ```
 */
export async function installTools(sets: readonly Toolset[], options: InstallOptions): Promise<string> {
  await mkdir(join(options.dir, "bin"), { recursive: true });
  const dir = await realpath(options.dir);
  for (const set of sets) await install(set, { ...options, dir });
  return join(dir, "bin");
}

async function install(set: Toolset, { dir, onProgress = () => {}, signal }: InstallOptions): Promise<void> {
  const prefix = join(dir, set.name);
  // Written last. It names the folder too, since scripts in a moved environment point at the old one.
  const receipt = { file: join(prefix, "receipt.json"), text: JSON.stringify({ prefix, ...set }) };
  const isInstalled = async () => (await readFile(receipt.file, "utf8").catch(() => "")) === receipt.text;
  if (await isInstalled()) return;

  const onWait = (holder: number) =>
    onProgress(`${set.name}: waiting for process ${holder}, which holds ${prefix}.lock`);
  const held = await lock(`${prefix}.lock`, onWait, signal);
  try {
    if (await isInstalled()) return;
    await rm(receipt.file, { force: true });
    await rm(prefix, { recursive: true, force: true });
    onProgress(`${set.name}: installing ${set.conda.join(", ")} from conda-forge`);
    await createEnvironment(prefix, set.conda, signal);
    if (set.pip) {
      onProgress(`${set.name}: installing ${set.pip.join(", ")} from PyPI`);
      const python = (...args: string[]) => execa(join(prefix, "bin", "python"), args, { cancelSignal: signal });
      await python("-I", "-m", "pip", "install", "--quiet", "--no-input", "--no-compile", ...set.pip);
      // A file that does not compile fails again, and more clearly, when it is imported.
      await python("-I", "-m", "compileall", "-qq", "-j0", "-x", RARELY_IMPORTED, join(prefix, "lib")).catch(() => {});
      signal?.throwIfAborted();
    }
    for (const program of set.programs) {
      await rm(join(dir, "bin", program), { force: true });
      await symlink(join("..", set.name, "bin", program), join(dir, "bin", program));
    }
    await writeFile(receipt.file, receipt.text);
  } finally {
    await held[Symbol.asyncDispose]();
  }
}
