import { randomUUID } from "node:crypto";
import type { Span } from "./mask/piece-set.ts";
import { SecretValues } from "./mask/secret-values.ts";

const MASK = "********";
const DEEPEST = 256;
// Unicode sets these two aside for a program's own use.
const [OPEN, CLOSE] = ["\ufdd0", "\ufdd1"];

/** Keys that every object or log has. Stars in their place would break its shape, and tell what a Secret holds. */
const STRUCTURAL_KEYS = new Set(
  `apiVersion kind metadata name namespace labels annotations spec status data stringData type items value conditions
   reason message error result failed changed duration path output`.split(/\s+/),
);

/**
 * Hides the values of Secrets in text and in data. Each run has one, to which core adds the Secrets that the run reads
 * or writes.
 *
 * A value is found as it is and in base64, and under any layers of quoting for JSON, YAML, Python, a shell, a URL or
 * HTML. So is each line of a value. Values that overlap are hidden together. The time is linear in the text, whatever
 * the number of Secrets, and adding one costs only its own size.
 *
 * Not hidden are values of fewer than 4 characters, a part of a line, and what was computed from a value, such as a
 * hash. In a value of more than 5 lines, neither is a line of fewer than 8 characters without a digit.
 *
 * @example
 * const mask = new SecretMask();
 * mask.add({ stringData: { password: "it's secret" } });
 * mask.apply("login --password 'it'\\''s secret'"); // "login --password '********'"
 */
export class SecretMask {
  readonly #values = new SecretValues();
  /** Follows each mark of `verbatim`. It is random, so that no text from outside can pass for marked. */
  #seal?: string;

  /** Takes the values of a Secret, or of any patch of one. Anything else is ignored. */
  add(secret: unknown): void {
    this.#values.add(secret);
  }

  /** The text with stars in place of each value, and without the marks of `verbatim`. */
  readonly apply = (marked: string): string => {
    const { text, spared } = this.#removeMarks(marked);
    const found = this.#values.find(text).sort(([one], [other]) => one - other);
    let masked = "";
    let done = 0;
    let next = 0;
    for (const [start, end] of found) {
      while ((spared[next]?.[1] ?? Number.POSITIVE_INFINITY) <= start) next++;
      const around = spared[next];
      if (around && around[0] <= start && end <= around[1]) continue;
      if (start > done || masked === "") masked += text.slice(done, start) + MASK;
      done = Math.max(done, end);
    }
    return masked + text.slice(done);
  };

  /**
   * A copy of `value` in which strings, keys and errors are masked, and so is a number that is a value. Keys such as
   * `name` and `metadata` stay. What contains itself, or lies deeper than 256 levels, becomes stars.
   */
  applyDeep<T>(value: T): T {
    return this.#values.isEmpty && !this.#seal ? value : (this.#copy(value, new Set()) as T);
  }

  /**
   * Marks a text that cannot have come from a Secret, such as a path of the project. Wherever the result is put, `apply`
   * gives the text back as it is. The same words elsewhere are still hidden, and so is a value that reaches beyond it.
   */
  readonly verbatim = (text: string): string => {
    this.#seal ??= randomUUID().slice(-12);
    return OPEN + this.#seal + this.#removeMarks(text).text + CLOSE + this.#seal;
  };

  /** A mark that has lost its partner, as when a text was cut, spares nothing. */
  #removeMarks(marked: string): { text: string; spared: Span[] } {
    const spared: Span[] = [];
    if (!this.#seal || !marked.includes(this.#seal)) return { text: marked, spared };
    let text = "";
    let opened: number | undefined;
    for (const part of marked.split(this.#seal)) {
      const mark = part.at(-1);
      text += mark === OPEN || mark === CLOSE ? part.slice(0, -1) : part;
      if (mark === CLOSE && opened !== undefined) {
        const previous = spared.at(-1);
        if (previous?.[1] === opened) previous[1] = text.length;
        else spared.push([opened, text.length]);
      }
      opened = mark === OPEN ? text.length : undefined;
    }
    return { text, spared };
  }

  #copy(value: unknown, parents: Set<object>): unknown {
    if (typeof value === "string") return this.apply(value);
    if (typeof value === "number" || typeof value === "bigint") return this.apply(`${value}`) === MASK ? MASK : value;
    if (typeof value !== "object" || value === null || value instanceof Date) return value;
    if (value instanceof Uint8Array) return this.apply(Buffer.from(value).toString());
    if (value instanceof Error) {
      const stack = this.apply(value.stack ?? value.message);
      return Object.assign(new Error(this.apply(value.message)), { stack });
    }
    if (parents.has(value) || parents.size >= DEEPEST) return MASK;
    parents.add(value);
    const copy = this.#copyContents(value, parents);
    parents.delete(value);
    return copy;
  }

  #copyContents(value: object, parents: Set<object>): unknown {
    if (Array.isArray(value)) return value.map((item) => this.#copy(item, parents));
    // A logger would call this later, past the mask.
    if ("toJSON" in value && typeof value.toJSON === "function") return this.#copy(value.toJSON(), parents);
    const entries = new Map<string, unknown>();
    for (const [key, item] of Object.entries(value)) {
      const masked = STRUCTURAL_KEYS.has(key) ? key : this.apply(key);
      entries.set(entries.has(masked) ? `${masked} (${entries.size + 1})` : masked, this.#copy(item, parents));
    }
    return Object.fromEntries(entries);
  }
}
