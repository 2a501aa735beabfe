const NONE: ReadonlySet<never> = new Set();

/** Several values for each key. */
export class MultiMap<Value> {
  readonly #sets = new Map<string, Set<Value>>();

  get(key: string): ReadonlySet<Value> {
    return this.#sets.get(key) ?? NONE;
  }

  add(key: string, value: Value): void {
    this.#sets.set(key, (this.#sets.get(key) ?? new Set<Value>()).add(value));
  }

  delete(key: string, value: Value): void {
    const set = this.#sets.get(key);
    if (set?.delete(value) && set.size === 0) this.#sets.delete(key);
  }
}
