import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseDuration } from "../src/duration.ts";
import { formatPath, parsePath } from "../src/field-path.ts";
import { parseWatches } from "../src/load.ts";
import { WatchesError } from "../src/problem.ts";

const seeded = { seed: 7, numRuns: 2000 };
const textOf = (...pieces: string[]) => fc.string({ unit: fc.constantFrom(...pieces), maxLength: 12 });

describe("durations", () => {
  test.each([
    ["0", 0],
    ["-0s", 0],
    ["1h30m", 5_400_000],
    ["1.1s", 1100],
    ["+.5s", 500],
    ["5.s", 5000],
    ["-2m", -120_000],
    ["1500µs", 1.5],
    ["1ms1ns", 1.000001],
  ])("%s is %d ms", (text, milliseconds) => expect(parseDuration(text)).toBe(milliseconds));

  test.each(["", "-", "5", "00", "s", ".s", "1d", "1H", "1 s", "1s ", "1e3s", "1h-5m", "--1s", "2562048h"])(
    "%j is none",
    (text) => expect(parseDuration(text)).toBeUndefined(),
  );

  test("terms add up", () => {
    const term = fc.tuple(fc.nat(9999), fc.constantFrom(["ms", 1], ["s", 1e3], ["m", 6e4], ["h", 36e5]));
    const property = fc.property(fc.array(term, { minLength: 1 }), (terms) => {
      const text = terms.map(([amount, [unit]]) => `${amount}${unit}`).join("");
      expect(parseDuration(text)).toBe(terms.reduce((sum, [amount, [, size]]) => sum + amount * size, 0));
    });
    fc.assert(property, seeded);
  });

  test("any text gives a finite number or nothing", () => {
    const property = fc.property(textOf(..."019.+-hmsnu e"), (text) => Number.isFinite(parseDuration(text) ?? 0));
    fc.assert(property, seeded);
  });
});

describe("paths", () => {
  test.each([
    ["spec.a[0].b", ["spec", "a", 0, "b"]],
    [`metadata.annotations["a.b/c"]`, ["metadata", "annotations", "a.b/c"]],
    [".data['x.y']", ["data", "x.y"]],
    ["spec.*.ports[*]", ["spec", "*", "ports", "*"]],
    ["data.0", ["data", "0"]],
  ])("%s", (text, path) => expect(parsePath(text)).toEqual(path));

  test.each(["", ".", "a.", "a..b", "a[", "a[-1]", "a[b]", "a b", "a.b/c", "a*", `a["\\q"]`])("%j is none", (text) =>
    expect(parsePath(text)).toBeUndefined(),
  );

  test("any path survives being written and read", () => {
    const segment = fc.oneof(fc.nat(1e6), fc.string({ unit: "binary" }), textOf(..."a0.[]\"'\\*"));
    const property = fc.property(fc.array(segment, { minLength: 1 }), (path) => {
      expect(parsePath(formatPath(path))).toEqual(path);
    });
    fc.assert(property, seeded);
  });

  test("any text is refused, or means a path that can be written", () => {
    const property = fc.property(textOf(..."ab0.[]\"'\\*", "[0]", '["a"]'), (text) => {
      const path = parsePath(text);
      if (path) expect(parsePath(formatPath(path))).toEqual(path);
    });
    fc.assert(property, seeded);
  });
});

test("any file loads, or gives problems that each have a place and a hint", () => {
  const pieces = ["- ", "\n", "  ", "kind: ", "selector: ", "triggers: ", "<<: ", "&a ", "*a", "${A}", "!!set ", "? "];
  const property = fc.property(textOf(...pieces, ..."{}[],:'1x|", "---\n"), (text) => {
    try {
      parseWatches(text, "f", {});
    } catch (error) {
      expect(error).toBeInstanceOf(WatchesError);
      expect(error.problems.filter(({ position, hint }) => !position || !hint)).toEqual([]);
    }
  });
  fc.assert(property, seeded);
});
