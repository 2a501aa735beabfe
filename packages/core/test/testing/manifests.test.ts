import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { readManifests } from "../../src/testing/index.ts";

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
  [`${HEAD}kind: B\n`, /a\.yaml:4:1: Map keys must be unique/],
])("names the file and line of a mistake", async (text, message) => {
  await expect(read(text)).rejects.toThrow(message);
});
