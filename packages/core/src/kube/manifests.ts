import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { type Position, parseYaml, WatchesError, type YamlDocument } from "@coxswain/watches";
import { isRecord, type Manifest } from "./objects.ts";

const MAX_BYTES = 16 * 1024 * 1024;

/**
 * Reads the objects in a YAML or JSON file, or in those of a folder other than its kustomization, by the rules of
 * `parseManifests`. A file may have up to 16 MiB.
 *
 * @example
 * ```ts
 * for (const manifest of await readManifests("config/samples")) await client.create(manifest);
 * ```
 */
export async function readManifests(path: string): Promise<Manifest[]> {
  const entry = await stat(path);
  if (entry.isDirectory()) {
    const names = (await readdir(path)).filter((name) => /^(?!kustomization\.).*\.(ya?ml|json)$/.test(name)).sort();
    return (await Promise.all(names.map((name) => readManifests(join(path, name))))).flat();
  }
  if (entry.size > MAX_BYTES) throw errorAt({ file: path, line: 1, column: 1 }, "the file is larger than 16 MiB");
  return parseManifests(await readFile(path, "utf8"), path);
}

/**
 * Reads the objects in a YAML or JSON text, with the values that kubectl would send: `yes` is true, `0644` is octal,
 * and `12:30` and dates are text. Integers beyond 2^53 are bigints. A `List` gives its items.
 *
 * An error starts with `file:line:column: `. Unlike kubectl, this refuses a key that is given twice. A document of more
 * than 100 levels or 100,000 values is refused at once.
 */
export function parseManifests(text: string, file = "<text>"): Manifest[] {
  return parseDocuments(text, file).flatMap(({ value, locate }) => {
    if (value === null) return [];
    const isList = isRecord(value) && value.kind === "List" && Array.isArray(value.items);
    const items = isList ? (value.items as unknown[]) : [value];
    if (items.every(isManifest)) return items;
    const path = isList ? ["items", items.findIndex((item) => !isManifest(item))] : [];
    throw errorAt(locate(path), "expected an object with apiVersion, kind and metadata");
  });
}

function parseDocuments(text: string, file: string): YamlDocument[] {
  try {
    const documents = [...parseYaml(text, { file, mergeInOrder: true })];
    const [doubt] = documents.flatMap(({ warnings }) => warnings);
    if (doubt) throw new WatchesError([doubt]);
    return documents;
  } catch (error) {
    const problem = error instanceof WatchesError ? error.problems[0] : undefined;
    throw problem?.position ? errorAt(problem.position, `${problem.message} (${problem.hint})`) : error;
  }
}

function errorAt({ file, line, column }: Position, message: string): Error {
  return new Error(`${file}:${line}:${column}: ${message}`);
}

function isManifest(value: unknown): value is Manifest {
  return isRecord(value) && typeof value.apiVersion === "string" && !!value.kind && isRecord(value.metadata);
}
