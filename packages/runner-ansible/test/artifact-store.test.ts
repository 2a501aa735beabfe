import { existsSync, mkdirSync, readdirSync, readlinkSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { silentLogger } from "@coxswain/core";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ArtifactStore } from "../src/output/artifact-store.ts";
import { folderWith } from "./support.ts";

const watch = { group: "shop.example.com", version: "v1", kind: "Store" };
const BYTES = 64 * 1024;

async function addRun(store, name, id, keep = 0) {
  const folder = store.folderOf(watch, { namespace: "default", name });
  mkdirSync(join(folder, id, "job_events"), { recursive: true });
  writeFileSync(join(folder, id, "stdout"), "x".repeat(BYTES));
  store.add(join(folder, id), BYTES, keep);
  await store.waitUntilIdle();
  return folder;
}

test("keeps a resource's newest runs, and links the latest", async () => {
  using scratch = folderWith();
  const store = new ArtifactStore(scratch.dir, 1e9, silentLogger);
  let folder = "";
  for (const id of ["c", "b", "a"]) folder = await addRun(store, "shop", id, 2);
  expect(relative(scratch.dir, folder)).toBe(
    "ansible-operator/runner/shop.example.com/v1/Store/default/shop/artifacts",
  );
  expect(readdirSync(folder)).toEqual(["a", "b", "latest"]);
  expect(readlinkSync(join(folder, "latest"))).toBe("a");
  await store.forget(folder);
  expect(existsSync(join(folder, ".."))).toBe(false);
});

test("removes the oldest runs of any resource past the budget, those from before a restart too", async () => {
  using scratch = folderWith();
  const old = await addRun(new ArtifactStore(scratch.dir, 1e9, silentLogger), "old", "1");
  const store = new ArtifactStore(scratch.dir, BYTES * 2.5, silentLogger);
  store.countExisting(watch);
  await store.waitUntilIdle();
  const second = await addRun(store, "second", "1");
  expect(existsSync(old)).toBe(true);
  await addRun(store, "third", "1");
  expect([existsSync(old), existsSync(second)]).toEqual([false, true]);
});

test("gives each name a folder of its own, inside its kind's", () => {
  const store = new ArtifactStore("/scratch", 0, silentLogger);
  const part = fc.constantFrom("..", ".", "/", "\\", "\0", "a", "_", "~", "é", "x".repeat(200));
  const name = fc.array(part, { minLength: 1 }).map((parts) => parts.join(""));
  const folderOf = (name) => relative(store.folderOf(watch), store.folderOf(watch, { name }));
  const property = fc.property(name, name, (a, b) => {
    expect(folderOf(a)).toMatch(/^\w[^/\0]{0,254}\/artifacts$/);
    expect(folderOf(a) === folderOf(b)).toBe(a === b);
  });
  fc.assert(property, { seed: 1 });
});
