import {
  type Alias,
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  type Node,
  type Scalar,
  visit,
} from "yaml";
import type { Environment } from "../watch.ts";
import { typedScalar } from "./scalar.ts";
import { substitute, unmaskReferences } from "./variables.ts";

const MAX_VALUES = 100_000;
const MAX_CHARACTERS = 16 * 1024 * 1024;
const MAX_DEPTH = 100;

/** A value with the offset of its key, or its own where it has none, and the same for its parts. */
export interface Tree {
  value: unknown;
  offset: number;
  parts?: Map<string | number, Tree>;
}

export interface TreeHost {
  env: Environment;
  warn(offset: number, message: string, hint: string): void;
  fail(offset: number, message: string, hint: string): never;
}

/** Expands a document's aliases, merge keys and variables, within limits. */
export function buildTree(document: Document, { env, warn, fail }: TreeHost): Tree {
  const targets = aliasTargets(document);
  let values = 0;
  let characters = 0;

  function build(node: unknown, depth: number): Tree {
    const offset = offsetOf(node);
    if (++values > MAX_VALUES || characters > MAX_CHARACTERS) {
      fail(offset, `the file expands to more than ${MAX_VALUES} values or 16 MiB`, "use fewer aliases of aliases");
    }
    if (depth > MAX_DEPTH) fail(offset, `values nest deeper than ${MAX_DEPTH}`, "does an anchor hold its own alias?");
    if (isAlias(node)) {
      const target = targets.get(node);
      if (!target)
        fail(offset, `there is no anchor &${node.source} above this alias`, "quote a text that starts with *");
      return { ...build(target, depth + 1), offset };
    }
    if (isSeq(node)) {
      const items = node.items.map((item) => build(item, depth + 1));
      return { offset, value: items.map(({ value }) => value), parts: new Map(items.entries()) };
    }
    if (isMap(node)) {
      const parts = entriesOf(node.items, depth + 1);
      return { offset, value: Object.fromEntries([...parts].map(([key, { value }]) => [key, value])), parts };
    }
    if (!isScalar(node)) return { offset, value: null };
    const text = substitute(textOf(node), env);
    characters += text.length;
    return { offset, value: scalarValue(node, text) };
  }

  function entriesOf(pairs: { key: unknown; value: unknown }[], depth: number): Map<string | number, Tree> {
    const merged = new Map<string | number, Tree>();
    const own = new Map<string, Tree>();
    for (const pair of pairs) {
      const offset = offsetOf(pair.key);
      const key = isAlias(pair.key) ? targets.get(pair.key) : pair.key;
      if (!isScalar(key))
        return fail(offset, "a key must be text", `quote a value that starts with {{, as in "{{ x }}"`);
      const name = String(scalarValue(key, textOf(key)));
      const tree = { ...build(pair.value, depth), offset };
      characters += name.length;
      if (name === "<<" && key.type === "PLAIN") {
        for (const [inherited, part] of mergedBy(tree)) if (!merged.has(inherited)) merged.set(inherited, part);
        continue;
      }
      if (own.has(name)) warn(offset, `"${name}" is given twice, and the last one counts`, "is a dash missing?");
      own.set(name, tree);
    }
    return new Map([...merged, ...own]);
  }

  function mergedBy(tree: Tree): [string | number, Tree][] {
    const sources = Array.isArray(tree.value) ? [...(tree.parts?.values() ?? [])] : [tree];
    return sources.flatMap(({ parts, value }) =>
      parts && !Array.isArray(value) ? [...parts] : fail(tree.offset, "<< can only merge maps", "write <<: *anchor"),
    );
  }

  return build(document.contents, 0);
}

const offsetOf = (node: unknown): number => (isNode(node) && node.range?.[0]) || 0;
const textOf = (node: Scalar): string => unmaskReferences(node.source ?? "");

function scalarValue({ tag, type }: Scalar, text: string): unknown {
  const typed = tag ? /:(int|float|bool|null)$/.test(tag) : type === "PLAIN";
  return typed ? typedScalar(text) : text;
}

/** One pass, where `alias.resolve()` would search the document for each alias. */
function aliasTargets(document: Document): Map<Alias, Node | undefined> {
  const anchors = new Map<string, Node>();
  const targets = new Map<Alias, Node | undefined>();
  visit(document, {
    Node(_, node) {
      if (isAlias(node)) targets.set(node, anchors.get(node.source));
      else if (node.anchor) anchors.set(node.anchor, node);
    },
  });
  return targets;
}
