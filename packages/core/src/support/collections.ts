/** A map that forgets what was set longest ago. */
export class BoundedMap<Key, Value> extends Map<Key, Value> {
  constructor(private readonly limit: number) {
    super();
  }

  override set(key: Key, value: Value): this {
    this.delete(key);
    super.set(key, value);
    if (this.size <= this.limit) return this;
    // A tenth at a time: V8 finds a map's first key by scanning past all the deleted ones.
    for (const oldest of this.keys()) {
      if (this.size <= this.limit * 0.9) break;
      this.delete(oldest);
    }
    return this;
  }
}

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
