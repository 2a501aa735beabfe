import fc from "fast-check";
import { expect, test } from "vitest";
import { SecretMask } from "../src/gateway/secret-mask.ts";

fc.configureGlobal({ seed: 1, numRuns: 300 });
const holds = (...parts) => fc.assert(fc.property(...parts));

test("a Secret's value is masked in each form, whatever it holds", () => {
  holds(
    fc.string({ unit: "grapheme", minLength: 4 }).filter((value) => value.trim().length >= 4),
    (value) => {
      const mask = new SecretMask();
      const base64 = Buffer.from(value).toString("base64");
      mask.add([{ op: "add", path: "/data/password", value: base64 }]);
      for (const form of [value.trim(), base64, JSON.stringify(value.trim()).slice(1, -1)])
        expect(mask.apply(form)).toMatch(/^\*+$/);
    },
  );
});
