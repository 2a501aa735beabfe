export { parseDuration } from "./duration.ts";
export { formatPath } from "./field-path.ts";
export { loadWatches } from "./load.ts";
export { positionOf } from "./positions.ts";
export { formatProblem, type Problem, WatchesError } from "./problem.ts";
export { resolveWatches, type WatchesOptions } from "./resolve/list.ts";
export type { WatchInput } from "./schema/watch-input.ts";
export type * from "./watch.ts";
export { parseYaml, type YamlDocument, type YamlOptions } from "./yaml/documents.ts";
