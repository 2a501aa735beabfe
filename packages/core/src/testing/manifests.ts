import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { LineCounter, parseAllDocuments, type Tags } from "yaml";
import { isRecord, type Manifest } from "../kube/objects.ts";

/** The objects in a YAML or JSON file, or in those of a folder, read as kubectl reads them. */
export async function readManifests(path: string): Promise<Manifest[]> {
  if (!(await stat(path)).isDirectory()) return parseManifests(await readFile(path, "utf8"), path);
  const names = (await readdir(path)).filter((name) => /^(?!kustomization\.).*\.(ya?ml|json)$/.test(name)).sort();
  return (await Promise.all(names.map((name) => readManifests(join(path, name))))).flat();
}

function parseManifests(text: string, file: string): Manifest[] {
  const lineCounter = new LineCounter();
  const fail = (offset: number, message: string) => {
    const { line, col } = lineCounter.linePos(offset);
    return new Error(`${file}:${line}:${col}: ${message}`);
  };
  const options = { version: "1.1", customTags, intAsBigInt: true, prettyErrors: false, lineCounter } as const;
  return parseAllDocuments(text, options).flatMap((document) => {
    const [error] = document.errors;
    if (error) throw fail(error.pos[0], error.message);
    const value: unknown = document.toJS({ reviver: (_, item) => (isSmallInteger(item) ? Number(item) : item) });
    if (value === null) return [];
    const items: unknown[] =
      isRecord(value) && value.kind === "List" && Array.isArray(value.items) ? value.items : [value];
    if (items.every(isManifest)) return items;
    throw fail(document.contents?.range[0] ?? 0, "expected an object with apiVersion, kind and metadata");
  });
}

/** Kubernetes reads dates and times of day as strings. */
function customTags(tags: Tags): Tags {
  return tags.filter((tag) => typeof tag === "string" || !(tag.tag.endsWith(":timestamp") || tag.format === "TIME"));
}

function isSmallInteger(value: unknown): boolean {
  return typeof value === "bigint" && Number.isSafeInteger(Number(value));
}

function isManifest(value: unknown): value is Manifest {
  return isRecord(value) && typeof value.apiVersion === "string" && !!value.kind && isRecord(value.metadata);
}
