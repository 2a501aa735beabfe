import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { readManifests } from "../src/kube/manifests.ts";

const dir = mkdtempSync(join(tmpdir(), "coxswain-manifests-"));
afterAll(() => rmSync(dir, { recursive: true }));
const HEAD = "apiVersion: v1\nkind: A\nmetadata: {}\n";

function read(text: string) {
  writeFileSync(join(dir, "a.yaml"), text);
  writeFileSync(join(dir, "kustomization.yaml"), "resources: []");
  return readManifests(dir);
}

test("reads values as Kubernetes does, in a file with a BOM, CRLF and empty documents", async () => {
  const spec = "spec: { flag: yes, mode: 0644, day: 2026-01-02, at: 12:30, big: 9007199254740993, half: 0.5 }\n";
  const objects = await read(`\uFEFF---\n# nothing\n---\n${HEAD}${spec}---\n`.replaceAll("\n", "\r\n"));
  expect(objects.map(({ spec }) => spec)).toEqual([
    { flag: true, mode: 420, day: "2026-01-02", at: "12:30", big: 9007199254740993n, half: 0.5 },
  ]);
});

test.each([
  [`${HEAD}---\nname: x\n`, /a\.yaml:5:1: expected an object with apiVersion/],
  [`${HEAD}kind: B\n`, /a\.yaml:4:1: "kind" is given twice/],
  [`${HEAD}spec: { a: .inf }\n`, /a\.yaml:4:12: \.inf is no number that JSON can hold/],
  ["kind: List\nitems:\n- text\n", /a\.yaml:3:3: expected an object/],
  [`${HEAD}spec: ${"[".repeat(400_000)}`, /a\.yaml:4:\d+: values nest deeper than 100 levels/],
  [`${HEAD}spec: {${"k,".repeat(110_000)}`, /a\.yaml:4:\d+: the document has more than 100,000 values/],
  [`# ${"x".repeat(16 << 20)}`, /a\.yaml:1:1: the file is larger than 16 MiB/],
])("names the file and line of mistake %#", async (text, message) => {
  await expect(read(text)).rejects.toThrow(message);
});
