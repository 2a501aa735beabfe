import { copyFileSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Env } from "./environment.ts";

/**
 * Fills `inventory/` in a resource's folder as ansible-operator does, and returns its path. Other files there, which a
 * role may have added, stay.
 */
export function writeInventory(env: Env, folder: string, runDir: string): string {
  const inventory = join(folder, "inventory");
  const hosts = join(inventory, "hosts");
  const source = env.ANSIBLE_INVENTORY;
  if (source) copy(source, statSync(source).isDirectory() ? inventory : hosts);
  else writeFileSync(hosts, formatLocalHost(env, folder, runDir), { mode: 0o600 });
  return inventory;
}

/** The folders are set for this host alone, since hosts that a playbook adds have no such paths. */
function formatLocalHost({ VIRTUAL_ENV, ANSIBLE_ASYNC_DIR }: Env, folder: string, runDir: string): string {
  const variables = Object.entries({
    ansible_connection: "local",
    ansible_python_interpreter: VIRTUAL_ENV ? join(VIRTUAL_ENV, "bin", "python3") : "{{ansible_playbook_python}}",
    ansible_remote_tmp: runDir,
    ansible_async_dir: ANSIBLE_ASYNC_DIR || join(folder, "async"),
  });
  return `localhost ${variables.map(([name, value]) => `${name}=${JSON.stringify(value)}`).join(" ")}\n`;
}

/** Unlike `cpSync`, it leaves folders writable, so that a read-only source can be copied again. */
function copy(source: string, target: string): void {
  if (statSync(source).isDirectory()) {
    mkdirSync(target, { recursive: true, mode: 0o700 });
    // A mounted ConfigMap has each file once more under such names.
    const names = readdirSync(source).filter((name) => !name.startsWith(".."));
    for (const name of names) copy(join(source, name), join(target, name));
  } else {
    rmSync(target, { force: true });
    copyFileSync(source, target);
  }
}
