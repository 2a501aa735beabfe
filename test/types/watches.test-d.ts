import {
  type FieldPath,
  loadWatches,
  type Position,
  type Problem,
  parseDuration,
  parseYaml,
  positionOf,
  resolveWatches,
  type Watch,
  type WatchesError,
} from "@coxswain/watches";
import { expectTypeOf, test } from "vitest";

test("a file and objects resolve to the same watches", () => {
  expectTypeOf(loadWatches("watches.yaml", { env: process.env })).resolves.toEqualTypeOf<Watch[]>();
  expectTypeOf(resolveWatches([{ version: "v1", kind: "Secret", handler: "h.ts" }])).toEqualTypeOf<Watch[]>();
});

test("a watch as written needs its version and kind, and has no unknown key", () => {
  // @ts-expect-error: no version
  resolveWatches([{ kind: "Secret", role: "a" }]);
  // @ts-expect-error: a misspelt key
  resolveWatches([{ version: "v1", kind: "Secret", manageStatsu: false }]);
});

test("a resolved watch has its defaults, and durations in milliseconds", () => {
  expectTypeOf<Watch["group"]>().toEqualTypeOf<string>();
  expectTypeOf<Watch["manageStatus"]>().toEqualTypeOf<boolean>();
  expectTypeOf<Watch["startup"]>().toEqualTypeOf<"all" | "changed" | "ignore">();
  expectTypeOf<Watch["retry"]>().toEqualTypeOf<{ initial: number; max: number }>();
  expectTypeOf<Watch["reconcilePeriod"]>().toEqualTypeOf<number | undefined>();
});

test("problems are typed, and an error's cannot be changed", () => {
  loadWatches("watches.yaml", { onWarning: (warning) => expectTypeOf(warning).toEqualTypeOf<Problem>() });
  expectTypeOf<WatchesError["problems"]>().toEqualTypeOf<readonly Problem[]>();
  expectTypeOf<Problem["path"]>().toEqualTypeOf<FieldPath>();
});

test("what may be missing says so, and parsed YAML must be checked before use", () => {
  expectTypeOf(parseDuration).returns.toEqualTypeOf<number | undefined>();
  expectTypeOf(positionOf).returns.toEqualTypeOf<Position | undefined>();
  for (const { value } of parseYaml("", { file: "a.yaml" })) expectTypeOf(value).toBeUnknown();
});
