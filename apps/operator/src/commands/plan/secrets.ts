import { isRecord, type KubeObject } from "@coxswain/core";

// Masking a shorter value, such as "true", would blot out words all over the diff.
const SHORTEST = 6;

/** Keeps the values of Secrets out of a diff: in the Secrets, and wherever a run has copied them. */
export class Secrets {
  readonly #values = new Set<string>();

  learn(object: unknown): void {
    if (!isRecord(object)) return;
    const isList = object.kind === "SecretList" && Array.isArray(object.items);
    const secrets = isList ? (object.items as KubeObject[]) : object.kind === "Secret" ? [object] : [];
    for (const encoded of secrets.flatMap((secret) => Object.values(dataOf(secret)))) {
      const plain = Buffer.from(encoded, "base64").toString().trim();
      if (plain.length >= SHORTEST) this.#values.add(plain).add(encoded);
    }
  }

  /** A copy that is safe to show. A Secret's values that differ from those in `earlier` say so. */
  hide(object: KubeObject, earlier?: KubeObject): unknown {
    const longestFirst = [...this.#values].sort((a, b) => b.length - a.length);
    const mask = (value: unknown): unknown => {
      if (typeof value === "string")
        return longestFirst.reduce((text, secret) => text.replaceAll(secret, "(hidden)"), value);
      if (Array.isArray(value)) return value.map(mask);
      return isRecord(value)
        ? Object.fromEntries(Object.entries(value).map(([key, part]) => [key, mask(part)]))
        : value;
    };
    if (object.kind !== "Secret") return mask(object);
    const old = dataOf(earlier ?? {});
    const data = Object.entries(dataOf(object)).map(([key, value]) => [
      key,
      key in old && old[key] !== value ? "(hidden, changed)" : "(hidden)",
    ]);
    return mask({ ...object, stringData: undefined, data: Object.fromEntries(data) });
  }
}

/** In base64, as the server would store it. */
function dataOf({ data, stringData }: Record<string, unknown>): Record<string, string> {
  const entries = (map: unknown) => Object.entries(isRecord(map) ? map : {});
  return Object.fromEntries([
    ...entries(data).map(([key, value]) => [key, String(value)]),
    ...entries(stringData).map(([key, value]) => [key, Buffer.from(String(value)).toString("base64")]),
  ]);
}
