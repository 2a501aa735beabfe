import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { WordSearch } from "../src/input/word-search.ts";
import { folderWith } from "./support.ts";

const COLLECTION = "collections/ansible_collections/demo/tools";

test.for([
  ["roles/site/templates/status.j2", true],
  ["roles/site/library/publish.py", true],
  [`${COLLECTION}/roles/common/tasks/main.yml`, true],
  [`${COLLECTION}/plugins/module_utils/waiter.py`, false],
  ["roles/site/README.md", false],
  ["molecule/default/verify.yml", false],
  ["scratch/stdout", false],
])("the word in %s counts: %s", ([path, counts]) => {
  using project = folderWith({
    "config/crd.yaml": "kind: CustomResourceDefinition\nobservedGeneration: {}",
    "scratch/other": "",
    [path]: "status.observedGeneration",
  });
  symlinkSync(project.dir, join(project.dir, "config/cycle"));
  const search = new WordSearch("observedGeneration", join(project.dir, "scratch"));
  expect([search.isFoundIn(project.dir), search.isFoundIn(project.dir)]).toEqual([counts, counts]);
  expect(search.isFoundIn(join(project.dir, "missing"))).toBe(false);
});
