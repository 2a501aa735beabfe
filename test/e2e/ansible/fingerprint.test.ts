import { expect, onTestFinished, test } from "vitest";
import { folderWith } from "../../../packages/runner-ansible/test/support.ts";
import { rig } from "./rig.ts";

// A fingerprint covers the paths of files. Through this link they are the same on every machine.
const PROJECT = "/proc/self/cwd";

// Checkpoints hold it, so with another value every resource would run after an upgrade of the operator.
test.runIf(process.platform === "linux")("a project keeps the fingerprint that the first release gave it", async () => {
  using project = folderWith({
    "ansible.cfg": "[defaults]\n",
    "roles/site/tasks/main.yml": "- debug: { msg: \"{{ lookup('env', 'IMAGE') }}\" }\n",
    "playbooks/remove.yml": "- hosts: localhost\n",
    "collections/ansible_collections/demo/tools/MANIFEST.json": "{}",
    "collections/ansible_collections/demo/tools/FILES.json": "{}",
  });
  const cwd = process.cwd();
  process.chdir(project.dir);
  onTestFinished(() => process.chdir(cwd));
  const inherited = Object.keys(process.env).filter((name) => /^(ANSIBLE|RELATED_IMAGE)_/.test(name));

  await using ansible = await rig({
    projectDir: PROJECT,
    watch: {
      role: `${PROJECT}/roles/site`,
      vars: { size: 1 },
      finalizer: { name: "example.com/finalizer", playbook: "playbooks/remove.yml", vars: { state: "absent" } },
    },
    settings: { args: "-e colour=red", rolesPath: "roles", collectionsPath: "collections" },
    env: {
      ...Object.fromEntries(inherited.map((name) => [name, undefined])),
      ANSIBLE_CONFIG: "ansible.cfg",
      ANSIBLE_GATHERING: "explicit",
      IMAGE: "site:1",
      RELATED_IMAGE_DB: "db:1",
    },
  });
  expect(ansible.runner.fingerprint).toBe("a78c87fdeb28a00ea2d1513ed8f609f00b63e4e953a805ae0ecef75a8fe1a536");
});
