import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { stringify as toYaml } from "yaml";
import { maskOutcome, maskRun } from "../src/gateway/masking.ts";
import { SecretMask } from "../src/gateway/secret-mask.ts";

fc.configureGlobal({ seed: 1, numRuns: 300 });
const holds = (...parts) => fc.assert(fc.property(...parts));
const base64 = (text) => Buffer.from(text).toString("base64");
const hex = (code, width) => code.toString(16).padStart(width, "0");
const STARS = "********";

function maskOf(...values) {
  const mask = new SecretMask();
  for (const value of values) mask.add({ data: { value: base64(value) } });
  return mask;
}

const QUOTINGS = {
  json: (text) => JSON.stringify(text),
  asciiJson: (text) => JSON.stringify(text).replace(/[^ -~]/g, (unit) => `\\u${hex(unit.charCodeAt(0), 4)}`),
  repr: (text) => `'${text.replace(/['\\]/g, "\\$&").replaceAll("\n", "\\n")}'`,
  bytes: (text) =>
    QUOTINGS.repr(Buffer.from(text).toString("latin1")).replace(
      /[^ -~]/g,
      (byte) => `\\x${hex(byte.charCodeAt(0), 2)}`,
    ),
  shlex: (text) => `'${text.replaceAll("'", `'"'"'`)}'`,
  shell: (text) => `'${text.replaceAll("'", "'\\''")}'`,
  yaml: (text) =>
    toYaml(text, { lineWidth: 0, blockQuote: false, doubleQuotedMinMultiLineLength: Number.POSITIVE_INFINITY }),
  url: encodeURIComponent,
};

describe("a value", () => {
  test("is masked as it is, in base64 and in JSON, whatever it holds", () => {
    holds(
      fc.string({ unit: "grapheme", minLength: 4, maxLength: 200 }).filter((value) => value.trim().length >= 4),
      (value) => {
        const mask = maskOf(value);
        for (const form of [value.trim(), base64(value)]) expect(mask.apply(form)).toBe(STARS);
        expect(mask.apply(JSON.stringify(value.trim()))).toMatch(/^[\\"'\s]+\*{8}[\\"'\s]+$/);
      },
    );
  });

  test("is masked under any three quotings, and the text around it stays", () => {
    const inside = fc.array(fc.constantFrom(..."'\"\\ \n\t%&+$/:é東😀nux41"), { maxLength: 60 });
    const layers = fc.array(fc.constantFrom(...Object.keys(QUOTINGS)), { maxLength: 3 });
    holds(inside, layers, (characters, names) => {
      const value = `QQ${characters.join("")}ZZ`;
      const quote = (text) => names.reduce((quoted, name) => QUOTINGS[name](quoted), text);
      const masked = maskOf(value).apply(quote(`(${value})`));
      expect(masked).toMatch(/^[^QZ*]*(\(|28)\*{8}(\)|%(25)*29)[^QZ*]*$/);
    });
  });

  test.for([
    ["a<b>&'c", "a&lt;b&gt;&amp;&#39;c"],
    ["open sesame", "open+sesame"],
    ["café😀", String.raw`caf\xE9\U0001F600`],
    ["a.b*c$d", String.raw`a\.b\*c\$d`],
    ["token-of-the-day", "token-of-\n  the-day"],
    ["é and more", "\\xE9\\\n  \\ and more"],
    ['a""b', String.raw`a\"\"b`],
  ])("%j is masked as %j", ([value, form]) => {
    expect(maskOf(value).apply(`<${form}>`)).toBe(`<${STARS}>`);
  });

  test("is masked after a character that would begin an escape", () => {
    expect(maskOf("name-of-user").apply(String.raw`DOMAIN\name-of-user`)).toBe(`DOMAIN\\${STARS}`);
  });

  test.for(["me:", "you:", "they:"])("is masked in the base64 of a longer text, after %s", (user) => {
    expect(maskOf("correct-horse").apply(base64(`${user}correct-horse@`))).toMatch(/^\w{4,7}\*{8}[\w=]{1,5}$/);
  });

  test.for([100, 100_000])("of %i characters is masked whole, and nearly so when it is cut", (length) => {
    const value = Array.from({ length: length / 10 }, (_, index) => hex(index * 7919, 10)).join("");
    const mask = maskOf(value);
    expect(mask.apply(`<${value}> <${base64(value)}>`)).toBe(`<${STARS}> <${STARS}>`);
    expect(mask.apply(value.slice(0, length * 0.8)).length).toBeLessThan(Math.min(length / 2, 300));
  });

  test.for([
    [{ stringData: { a: "hunter2" } }],
    [{ data: { a: "hunter2" } }],
    [[{ op: "add", path: "/data/a", value: base64("hunter2") }]],
    [[{ op: "add", path: "/stringData", value: { a: "hunter2" } }]],
    [[{ op: "replace", path: "", value: { stringData: { a: "hunter2" } } }]],
  ])("is taken from %j", ([patch]) => {
    const mask = new SecretMask();
    mask.add(patch);
    expect(mask.apply("is hunter2")).toBe(`is ${STARS}`);
  });

  test("stays when it is too short, and is not seen where two words meet", () => {
    expect(maskOf("abc", "test").apply("abc YWJj update state")).toBe("abc YWJj update state");
  });
});

test("exactly what values cover is hidden, also when they overlap and come between calls", () => {
  const word = (minLength, maxLength) => fc.string({ unit: fc.constantFrom("x", "y"), minLength, maxLength });
  holds(fc.array(word(4, 12), { maxLength: 30 }), word(20, 80), (values, text) => {
    const mask = new SecretMask();
    const shown = [...text];
    for (const value of values) {
      mask.add({ stringData: { value } });
      for (let at = 0; at < text.length; at++) if (text.startsWith(value, at)) shown.fill("*", at, at + value.length);
      expect(mask.apply(text)).toBe(shown.join("").replace(/\*+/g, STARS));
    }
  });
});

test("the look-ups for a text do not grow with the number of Secrets", () => {
  const text = "the password of user-00007 is not user-of-nobody, ".repeat(100);
  const countLookUps = (count) => {
    const mask = maskOf(...Array.from({ length: count }, (_, index) => `user-${hex(index, 5)}`));
    const has = vi.spyOn(Set.prototype, "has");
    const masked = mask.apply(text);
    const lookUps = has.mock.calls.length;
    has.mockRestore();
    expect(masked).toBe(text.replaceAll("user-00007", STARS));
    return lookUps;
  };
  for (const count of [10, 5000]) expect(countLookUps(count)).toBeLessThan(text.length);
});

describe("a line of a value", () => {
  test("is masked from 4 characters among a few lines", () => {
    expect(maskOf("root\r\nsesame\nab").apply("root, sesame, ab")).toBe(`${STARS}, ${STARS}, ab`);
  });

  test("of a file is masked unless it is a short word or mere punctuation", () => {
    const lines = ["[mysqld]", "  pin=12", "  swordfish", "else", '"data": {', "----------", "done"];
    expect(lines.map(maskOf(lines.join("\n")).apply)).toEqual([STARS, `  ${STARS}`, `  ${STARS}`, ...lines.slice(3)]);
  });
});

describe("data", () => {
  test("is masked in keys and numbers, and loses no entry", () => {
    const masked = maskOf("first", "second", "4711").applyDeep({ first: 4711, second: [47110], other: true });
    expect(masked).toEqual({ [STARS]: STARS, [`${STARS} (2)`]: [47110], other: true });
  });

  test("keeps its structural keys", () => {
    const object = { metadata: { name: "name", namespace: "a" }, failed: true };
    expect(maskOf("name", "data", "failed").applyDeep(object)).toEqual({
      ...object,
      metadata: { name: STARS, namespace: "a" },
    });
  });

  test("is masked in errors, bytes and what has toJSON", () => {
    const { error, ...rest } = maskOf("hunter2").applyDeep({
      error: new Error("no hunter2"),
      bytes: new TextEncoder().encode("hunter2"),
      url: new URL("db://me:hunter2@host"),
    });
    expect([error.message, error.stack.split("\n")[0]]).toEqual([`no ${STARS}`, `Error: no ${STARS}`]);
    expect(rest).toEqual({ bytes: STARS, url: `db://me:${STARS}@host` });
  });

  test("may be deep, or contain itself", () => {
    const nest = (depth, inner) => JSON.parse(`${"[".repeat(depth)}"${inner}"${"]".repeat(depth)}`);
    const mask = maskOf("hunter2");
    expect(mask.applyDeep(nest(50, "is hunter2"))).toEqual(nest(50, `is ${STARS}`));
    expect(mask.applyDeep(nest(20_000, "hunter2"))).toEqual(nest(256, STARS));
    const circle = { inner: {} };
    circle.inner = circle;
    expect(mask.applyDeep(circle)).toEqual({ inner: STARS });
  });
});

describe("verbatim text", () => {
  test("stays in its own place only, also for a Secret that comes later", () => {
    const mask = new SecretMask();
    const text = `galaxy in ${mask.verbatim(`roles/${mask.verbatim("galaxy")}-web`)} as ${mask.verbatim("galaxy")}`;
    expect(mask.applyDeep({ [text]: text })).toEqual({ [mask.apply(text)]: "galaxy in roles/galaxy-web as galaxy" });
    mask.add({ stringData: { user: "galaxy" } });
    expect(mask.apply(text)).toBe(`${STARS} in roles/galaxy-web as galaxy`);
  });

  test("does not shield a value that reaches beyond it", () => {
    const mask = maskOf("user-4711");
    expect(mask.apply(`${mask.verbatim("Add user-")}4711`)).toBe(`Add ${STARS}`);
  });

  test("cannot be claimed by another mask's marks, or by half a mark", () => {
    const mask = maskOf("hunter2");
    const marked = mask.verbatim("a path");
    expect(mask.apply(new SecretMask().verbatim("hunter2"))).not.toContain("hunter2");
    for (let cut = 1; cut < marked.length; cut++) {
      expect(mask.apply(`${marked.slice(cut)} hunter2 ${marked.slice(0, cut)} hunter2 ${marked}`)).not.toMatch(
        /hunter/,
      );
    }
  });
});

test("all that a run reports passes the mask, but for its status", () => {
  const secrets = maskOf("galaxy");
  const seen = [];
  const record = (...parts) => seen.push(...parts);
  const log = { info: record, child: (fields) => record(fields) && log };
  const run = maskRun({ log, step: record, stepStarted: record, event: record }, secrets);
  const [text, masked] = [`galaxy in ${run.verbatim("roles/galaxy")}`, `${STARS} in roles/galaxy`];
  run.log.child({ text }).info(text, { [text]: 1 });
  run.stepStarted(text);
  run.step({ name: text });
  run.event({ message: text });
  expect(seen).toEqual([{ text: masked }, masked, { [masked]: 1 }, masked, { name: masked }, { message: masked }]);
  expect([run.mask(text), run.maskDeep([text])]).toEqual([masked, [masked]]);

  const outcomeWith = (message) => ({ ok: false, message, conditions: [{ message }], details: { message } });
  const status = { user: "galaxy" };
  expect(maskOutcome({ ...outcomeWith(text), status }, secrets)).toEqual({ ...outcomeWith(masked), status });
});
