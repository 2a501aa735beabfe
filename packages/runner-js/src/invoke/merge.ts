/** Lays `over` on `base`, at any depth. A `null` is kept, as between two merge patches, or else removes its key. */
export function merge(base: unknown, over: unknown, nulls: "keep" | "remove"): unknown {
  if (!isPlain(over)) return over;
  const merged = new Map(isPlain(base) ? Object.entries(base) : []);
  for (const [key, value] of Object.entries(over)) {
    if (value === null && nulls === "remove") merged.delete(key);
    else if (value !== undefined) merged.set(key, merge(merged.get(key), value, nulls));
  }
  return Object.fromEntries(merged);
}

function isPlain(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !("toJSON" in value);
}
