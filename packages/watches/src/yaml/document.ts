import { isCollection, LineCounter, parseAllDocuments } from "yaml";
import type { Locate } from "../positions.ts";
import { type Problem, WatchesError } from "../problem.ts";
import type { Environment, FieldPath } from "../watch.ts";
import { buildTree, type Tree } from "./tree.ts";
import { maskReferences, unmaskReferences } from "./variables.ts";

const MAX_SYNTAX_ERRORS = 20;
const SYNTAX_HINTS: Record<string, string> = {
  TAB_AS_INDENT: "indent with spaces",
  BAD_INDENT: "start the keys of one map in the same column",
};

export interface Source {
  value: unknown;
  problems: Problem[];
  locate: Locate;
}

/** Parses YAML and then substitutes the environment into its values, so that no variable can change the structure. */
export function readYaml(text: string, file: string, env: Environment): Source {
  const lineCounter = new LineCounter();
  const positionAt = (offset: number) => {
    const { line, col } = lineCounter.linePos(offset);
    return { file, line: Math.max(line, 1), column: Math.max(col, 1) };
  };
  const problemAt = (severity: Problem["severity"], offset: number, message: string, hint: string): Problem => ({
    severity,
    message,
    hint,
    path: [],
    position: positionAt(offset),
  });

  const options = { schema: "failsafe", lineCounter, prettyErrors: false, uniqueKeys: false };
  const documents = parseAllDocuments(maskReferences(text.replace(/\r\n?/g, "\n")), options);
  const syntaxErrors = documents.flatMap(({ errors }) => errors).slice(0, MAX_SYNTAX_ERRORS);
  if (syntaxErrors.length > 0) {
    const otherwise = "check the indentation here and on the line above, and quote values with special characters";
    throw new WatchesError(
      syntaxErrors.map(({ pos, message, code }) =>
        problemAt("error", pos[0], unmaskReferences(message), SYNTAX_HINTS[code] ?? otherwise),
      ),
    );
  }

  const problems: Problem[] = [];
  const warn = (offset: number, message: string, hint: string) =>
    void problems.push(problemAt("warning", offset, message, hint));
  const fail = (offset: number, message: string, hint: string) => {
    throw new WatchesError([problemAt("error", offset, message, hint)]);
  };
  const [first, second] = documents.filter(({ contents }) => isCollection(contents) || contents?.toString());
  if (second) warn(second.range[0], "only the first YAML document is read", "remove this --- to join the lists");
  const tree = first ? buildTree(first, { env, warn, fail }) : { value: null, offset: 0 };
  return { value: tree.value, problems, locate: (path) => positionAt(nearest(tree, path).offset) };
}

function nearest(tree: Tree, [key, ...rest]: FieldPath): Tree {
  if (key === undefined || !tree.parts) return tree;
  const lowerCase = String(key).toLowerCase();
  const part = tree.parts.get(key) ?? [...tree.parts].find(([name]) => String(name).toLowerCase() === lowerCase)?.[1];
  return part ? nearest(part, rest) : tree;
}
