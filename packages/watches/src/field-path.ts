import type { FieldPath } from "./watch.ts";

const BARE_KEY = /^[\w-]+$/;
const SEGMENT = /\.([\w-]+|\*)|\[(?:(\d{1,9})|(\*)|'([^']*)'|("(?:[^"\\]|\\.)*"))\]/gy;

/** Reads `spec.a[0].b` or `metadata.annotations["a.b/c"]`; `*` and `[*]` are wildcards. Undefined when it is no path. */
export function parsePath(text: string): FieldPath | undefined {
  const source = /^[.[]/.test(text) ? text : `.${text}`;
  const path: (string | number)[] = [];
  let read = 0;
  for (const [whole, bare, index, wildcard, singleQuoted, doubleQuoted = ""] of source.matchAll(SEGMENT)) {
    const segment = index ? Number(index) : (bare ?? wildcard ?? singleQuoted ?? unquote(doubleQuoted));
    if (segment === undefined) return undefined;
    path.push(segment);
    read += whole.length;
  }
  return read === source.length ? path : undefined;
}

/** Writes a path as watches.yaml spells it. */
export function formatPath(path: FieldPath): string {
  const segments = path.map((segment) => {
    if (typeof segment === "number" || segment === "*") return `[${segment}]`;
    return BARE_KEY.test(segment) ? `.${segment}` : `[${JSON.stringify(segment)}]`;
  });
  return segments.join("").replace(/^\./, "");
}

function unquote(quoted: string): string | undefined {
  try {
    return JSON.parse(quoted);
  } catch {
    return undefined;
  }
}
