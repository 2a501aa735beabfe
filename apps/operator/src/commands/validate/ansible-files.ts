import { existsSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import type { AnsibleOptions, Problem, Watch } from "@coxswain/watches";
import { LineCounter, parseAllDocuments } from "yaml";

// Only these hold YAML that Ansible reads as such; a template may have any name.
const ROLE_FOLDERS = ["tasks", "handlers", "defaults", "vars", "meta"];

export interface AnsibleFile {
  path: string;
  text: string;
}

/** The YAML that a watch may run. A playbook can name any role, so it counts all those of the project. */
export async function readAnsibleFiles({ runner }: Watch): Promise<AnsibleFile[]> {
  const options = runner.options as AnsibleOptions;
  const entries = [options, options.finalizer ?? {}];
  const playbooks = entries.flatMap(({ playbook }) => playbook ?? []);
  const roleParents = playbooks.flatMap((playbook) => [join(process.cwd(), "roles"), join(dirname(playbook), "roles")]);
  const roles = [...entries.flatMap(({ role }) => role ?? []), ...(await listFolders(roleParents, false))];
  const inRoles = await listFolders(
    roles.flatMap((role) => ROLE_FOLDERS.map((name) => join(role, name))),
    true,
  );
  const paths = new Set([...playbooks, ...inRoles.filter((path) => /\.ya?ml$/.test(path))]);
  const files: AnsibleFile[] = [];
  for (const path of paths)
    files.push({ path: relative(".", path), text: await readFile(path, "utf8").catch(() => "") });
  return files;
}

async function listFolders(folders: string[], recursive: boolean): Promise<string[]> {
  const lists = folders.filter(existsSync).map(async (folder) => {
    const names = await readdir(folder, { recursive }).catch(() => []);
    return names.sort().map((name) => join(folder, name));
  });
  return (await Promise.all(lists)).flat();
}

/** Warnings only: Ansible's parser takes a few things that the YAML standard does not. */
export function checkSyntax(files: AnsibleFile[]): Problem[] {
  return [...new Map(files.map(({ path, text }) => [path, text]))].flatMap(([file, text]) => {
    const lineCounter = new LineCounter();
    const documents = parseAllDocuments(text, {
      schema: "failsafe",
      uniqueKeys: false,
      prettyErrors: false,
      lineCounter,
    });
    const [error] = documents.flatMap(({ errors }) => errors);
    if (!error) return [];
    const { line, col: column } = lineCounter.linePos(error.pos[0]);
    const hint = "ansible-playbook --syntax-check has the last word";
    return {
      severity: "warning",
      message: `not valid YAML: ${error.message}`,
      hint,
      path: [],
      position: { file, line, column },
    };
  });
}
