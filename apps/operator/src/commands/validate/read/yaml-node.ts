import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { isRecord } from "@coxswain/core/objects";
import { type FieldPath, type Position, parseYaml, type YamlDocument } from "@coxswain/watches";

const MAX_BYTES = 16 * 1024 * 1024;

/** A value of a YAML file that knows its line. What is missing, or of another type than expected, reads as empty. */
export class YamlNode {
  constructor(
    private readonly document: YamlDocument,
    readonly value: unknown = document.value,
    readonly path: FieldPath = [],
  ) {}

  /** For a value that is missing, that of its nearest parent. */
  get position(): Position {
    return this.document.locate(this.path);
  }

  get exists(): boolean {
    return this.value !== null;
  }

  get text(): string {
    return typeof this.value === "object" ? "" : String(this.value);
  }

  get items(): YamlNode[] {
    return Array.isArray(this.value) ? this.value.map((_, index) => this.at(index)) : [];
  }

  get entries(): [string, YamlNode][] {
    return isRecord(this.value) ? Object.keys(this.value).map((key) => [key, this.at(key)]) : [];
  }

  /** The strings in it, at any depth. */
  get strings(): YamlNode[] {
    if (typeof this.value === "string") return [this];
    return [...this.items, ...this.entries.map(([, part]) => part)].flatMap((part) => part.strings);
  }

  at(...keys: FieldPath): YamlNode {
    const step = (parent: unknown, key: string | number) =>
      parent && typeof parent === "object" && Object.hasOwn(parent, key) ? Reflect.get(parent, key) : null;
    return new YamlNode(this.document, keys.reduce(step, this.value), [...this.path, ...keys]);
  }
}

/** Throws a `WatchesError` for bad syntax. */
export function parseNodes(text: string, file: string): YamlNode[] {
  return [...parseYaml(text, { file })].map((document) => new YamlNode(document));
}

/** Empty for what is no readable file, or is larger than a manifest may be. */
export async function readText(path: string): Promise<string> {
  const entry = await stat(path).catch(() => undefined);
  return entry?.isFile() && entry.size <= MAX_BYTES ? readFile(path, "utf8").catch(() => "") : "";
}

/** The YAML and JSON files of a folder, which need not exist. */
export async function listYamlFiles(folder: string, { recursive = true } = {}): Promise<string[]> {
  const entries = await readdir(folder, { recursive, withFileTypes: true }).catch(() => []);
  return entries
    .filter(({ name }) => /\.(?:ya?ml|json)$/.test(name))
    .map(({ parentPath, name }) => join(parentPath, name))
    .sort();
}
