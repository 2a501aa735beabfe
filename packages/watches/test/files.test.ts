import { describe, expect, test } from "vitest";
import { parseYaml } from "../src/index.ts";
import { load, problemsOf, STORE } from "./project.ts";

const CLEAN = `${STORE}  manageStatus: false\n  vars:\n    note: |\n      żółć\n      two\n`;

test.each<[string, string | Buffer]>([
  ["a BOM", `\uFEFF${CLEAN}`],
  ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
  ["UTF-16", Buffer.from(`\uFEFF${CLEAN}`, "utf16le")],
  ["document marks and comments", `# head\n---\n${CLEAN}# tail\n---\n`],
  ["an empty first document", `---\n---\n${CLEAN}`],
  ["indentation", CLEAN.replace(/^/gm, "  ")],
  ["other letter case", CLEAN.replace("manageStatus", "ManageSTATUS").replace("kind", "Kind")],
  ["a quoted boolean", CLEAN.replace("false", "'False'")],
  ["a merge key", CLEAN.replace("manageStatus: false", "<<: [{ manageStatus: off, kind: X }, { manageStatus: on }]")],
])("a file with %s reads as the clean one", async (_, yaml) => {
  const { watch, warnings } = await load(yaml);
  expect(watch).toMatchObject({ kind: "Store", manageStatus: false, vars: { note: "żółć\ntwo\n" } });
  expect(warnings).toEqual([]);
});

test.each([
  ["yes", true],
  ["'yes'", "yes"],
  ["!!str 12", "12"],
  ["0644", 420],
  ["-0x1F", -31],
  ["1_000", 1000],
  ["1.5e3", 1500],
  ["9007199254740993", 9007199254740993n],
  ["2026-01-02", "2026-01-02"],
  ["12:30", "12:30"],
  ["e3", "e3"],
  [".", "."],
  ["~", null],
])("the value %s is read as Kubernetes reads it", async (written, value) => {
  expect((await load(`${STORE}  vars:\n    Value: ${written}`)).watch.vars).toEqual({ Value: value });
});

test("__proto__ is a key like any other", async () => {
  const { watch } = await load(`${STORE}  vars: { __proto__: { a: 1 } }`);
  expect(Object.keys(watch.vars)).toEqual(["__proto__"]);
});

describe("the environment", () => {
  const env = { SIZE: "3", EMPTY: "", TRICK: "x\n  role: other # ]}", NESTED: "$SIZE" };

  test.each([
    ["$SIZE", 3],
    ["'${SIZE}'", "3"],
    ["[a-${SIZE}, ${UNSET:-b}]", ["a-3", "b"]],
    ["${EMPTY:-other}", "other"],
    ["${UNSET} $UNSET $constructor 5$", "${UNSET} $UNSET $constructor 5$"],
    ["${TRICK}", env.TRICK],
    ["$NESTED", "$SIZE"],
  ])("is substituted into %s", async (written, value) => {
    expect((await load(`${STORE}  vars:\n    value: ${written}`, { env })).watch.vars).toEqual({ value });
  });

  test.each([
    [{}, true],
    [{ STORES: "false" }, false],
    [{ ENABLE_STORE_CONTROLLER: "False" }, false],
    [{ STORES: "false", ENABLE_STORE_CONTROLLER: "true" }, true],
  ])("with %o, enabled is %s", async (env, enabled) => {
    expect((await load(`${STORE}  enabled: \${STORES:-true}`, { env })).watch.enabled).toBe(enabled);
  });

  test.each([
    [{ WORKER_STORE_MY_SHOP_IO: "5" }, 5, 0],
    [{ WORKER_STORE_MY_SHOP_IO: "5", "MAX_CONCURRENT_RECONCILES_STORE_MY-SHOP_IO": "6" }, 6, 0],
    [{ MAX_CONCURRENT_RECONCILES_STORE_MY_SHOP_IO: "0" }, 2, 1],
  ])("with %o, concurrency is %i", async (env, expected, warned) => {
    const yaml = `${STORE.replace("shop.example.com", "my-shop.io")}  maxConcurrentReconciles: 2`;
    const { watch, warnings } = await load(yaml, { env });
    expect([watch.maxConcurrentReconciles, warnings.length]).toEqual([expected, warned]);
  });
});

describe("limits", () => {
  const laughs = Array.from({ length: 12 }, (_, i) => `    a${i + 1}: &a${i + 1} [${`*a${i},`.repeat(9)}]\n`).join("");

  test.each([
    ["size", `# ${"x".repeat(1 << 20)}`, "larger than 1 MiB"],
    ["aliases", `${STORE}  vars:\n    a0: &a0 x\n${laughs}`, "expands to more than"],
    ["a cycle", `${STORE}  vars: &a { a: *a }`, "nest deeper"],
    ["depth", "[".repeat(200) + "]".repeat(200), "nest deeper"],
    // Each ends in bad syntax, which a parser that went on would report instead.
    ["400,000 levels", `${"[".repeat(400_000)}\n@`, "1:102 values nest deeper than 100 levels"],
    ["50,000 levels of lists", `${"- ".repeat(50_000)}\n@`, "1:203 values nest deeper than 100 levels"],
    ["110,000 keys", `{${"k,".repeat(110_000)}\n@`, "has more than 100,000 values"],
    ["110,000 lines", `${"-\n".repeat(110_000)}@`, "100001:1 the document has more than 100,000 values"],
  ])("%s", async (_, yaml, message) => {
    expect((await problemsOf(yaml))[0]).toContain(message);
  });

  test("the limit on values is for each document", () => {
    const [first] = parseYaml(`a: 1\n${`---\n[${",".repeat(60_000)}]\n`.repeat(2)}`.replace("\n", "\n---\n"), {
      file: "f",
    });
    expect(first.value).toEqual({ a: 1 });
  });

  test("100 levels are allowed", async () => {
    const { watch } = await load(`${STORE}  vars:\n    a: ${"[".repeat(97)}x${"]".repeat(97)}`);
    expect(watch.vars.a.flat(100)).toEqual(["x"]);
  });
});
