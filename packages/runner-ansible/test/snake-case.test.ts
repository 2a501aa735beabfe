import fc from "fast-check";
import { expect, test } from "vitest";
import { convertKeysToSnakeCase, toSnakeCase } from "../src/input/snake-case.ts";
import conversions from "./snake-case.json" with { type: "json" };

test("converts keys as ansible-operator does", () => {
  expect(Object.fromEntries(Object.keys(conversions).map((key) => [key, toSnakeCase(key)]))).toEqual(conversions);
});

test("converts keys at every depth, and no values", () => {
  expect(convertKeysToSnakeCase({ topKey: [{ innerKey: "someValue" }, 1n, null] })).toEqual({
    top_key: [{ inner_key: "someValue" }, 1n, null],
  });
});

test("takes any key, the empty one too, and loses no letter or digit", () => {
  const letters = (text) => text.toLowerCase().replace(/[ _-]/g, "");
  const keys = fc.array(fc.constantFrom("a", "B", "1", "_", "-", " ", "IP", "URL", "HTTP", "s", "é", "."));
  fc.assert(
    fc.property(keys, (parts) => letters(toSnakeCase(parts.join(""))) === letters(parts.join(""))),
    { seed: 1, numRuns: 2000 },
  );
});
