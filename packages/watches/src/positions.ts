import type { FieldPath, Position, Watch } from "./watch.ts";

export type Locate = (path: FieldPath) => Position | undefined;

// A symbol survives `{ ...watch }`, stays out of JSON, and is the same in a bundled and an installed copy of this package.
const LOCATE = Symbol.for("@coxswain/watches.locate");

export function withPositions(watch: Watch, locate: Locate): Watch {
  return Object.assign(watch, { [LOCATE]: locate });
}

/** Where the file has a path of this watch, such as `["options", "x"]`, or else its nearest parent. */
export function positionOf(watch: Watch, path: FieldPath): Position | undefined {
  return (watch as { [LOCATE]?: Locate })[LOCATE]?.(path);
}
