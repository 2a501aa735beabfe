import { createHash } from "node:crypto";
import type { Logger } from "@coxswain/core";
import { LRUCache } from "lru-cache";

const REMEMBERED = 10_000;

/** Warnings that every run would give again. Each is a warning the first time, and a line at level debug after that. */
export class Notices {
  readonly #given = new LRUCache<string, true>({ max: REMEMBERED });

  /** `identity` tells one warning from another. */
  warnOnce(log: Logger, identity: string, message: string, fields?: Record<string, unknown>): void {
    const key = createHash("sha256").update(identity).digest("base64");
    log[this.#given.get(key) ? "debug" : "warn"](message, fields);
    this.#given.set(key, true);
  }
}
