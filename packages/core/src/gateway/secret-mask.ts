import { isUtf8 } from "node:buffer";
import { isRecord } from "../kube/objects.ts";

const MASK = "********";
// Hiding anything shorter would give it away by its context, and ruin the text.
const SHORTEST = 4;
// A line of a file in a Secret is hidden by itself when it is too long to be a common word.
const SHORTEST_LINE = 16;

/** Learns the values of the Secrets that one run reads or writes, and hides them in text. */
export class SecretMask {
  readonly #values = new Set<string>();
  #longestFirst: string[] = [];

  /** Takes a Secret, or any patch of one. */
  add(secret: unknown): void {
    if (Array.isArray(secret)) for (const operation of secret) this.add(fromJsonPatch(operation));
    if (!isRecord(secret)) return;
    for (const text of textsIn(secret.stringData)) this.#addValue(Buffer.from(text));
    for (const base64 of textsIn(secret.data)) {
      this.#addValue(Buffer.from(base64, "base64"));
      // A value that should have been encoded and is not comes back in the server's refusal.
      if (base64.length > SHORTEST) this.#values.add(base64);
    }
  }

  readonly apply = (text: string): string => {
    if (this.#longestFirst.length !== this.#values.size) {
      this.#longestFirst = [...this.#values].sort((a, b) => b.length - a.length);
    }
    return this.#longestFirst.reduce((masked, value) => masked.replaceAll(value, MASK), text);
  };

  /** Masks each string in a copy of `value`. */
  applyDeep<T>(value: T, depth = 10): T {
    if (this.#values.size === 0) return value;
    if (typeof value === "string") return this.apply(value) as T;
    if (typeof value !== "object" || value === null || value instanceof Date) return value;
    if (value instanceof Error) return this.apply(value.stack ?? value.message) as T;
    if (Buffer.isBuffer(value)) return this.apply(value.toString()) as T;
    if (depth === 0) return MASK as T;
    if (Array.isArray(value)) return value.map((item) => this.applyDeep(item, depth - 1)) as T;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.applyDeep(item, depth - 1)])) as T;
  }

  #addValue(bytes: Buffer): void {
    if (bytes.length < SHORTEST) return;
    this.#values.add(bytes.toString("base64"));
    if (!isUtf8(bytes)) return;
    const text = bytes.toString().trim();
    const lines = text.split("\n").map((line) => line.trim());
    for (const form of [text, ...lines.filter(({ length }) => length >= SHORTEST_LINE)]) {
      if (form.length < SHORTEST) continue;
      const json = JSON.stringify(form).slice(1, -1);
      // Python's JSON also escapes all that is not ASCII.
      const ascii = json.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
      this.#values.add(form).add(json).add(ascii);
    }
  }
}

function textsIn(map: unknown): string[] {
  return isRecord(map) ? Object.values(map).filter((value) => typeof value === "string") : [];
}

function fromJsonPatch(operation: unknown): unknown {
  if (!isRecord(operation) || typeof operation.path !== "string") return undefined;
  const [, field = "", key] = operation.path.split("/");
  return { [field]: key === undefined ? operation.value : { [key]: operation.value } };
}
