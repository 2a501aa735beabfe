import { chmodSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { describe, test } from "vitest";
import { describeScratchError } from "../../../packages/runner-ansible/src/scratch.ts";
import { folderWith } from "../../../packages/runner-ansible/test/support.ts";
import { ENGINES, playbook, rig } from "./rig.ts";

const files = { "playbook.yml": playbook("\n- debug:") };

describe.concurrent("at start", () => {
  test("names a missing Ansible", async ({ expect }) => {
    await expect(rig({ files, env: { PATH: "/nowhere" } })).rejects.toThrow(
      /ansible-runner is not on PATH.*pip install/,
    );
  });

  test.for(ENGINES)("names an Ansible that the %s engine cannot use", async (engine, { expect }) => {
    const broken = rig({
      files: { ...files, "a.cfg": "no section" },
      env: { ANSIBLE_CONFIG: "a.cfg" },
      settings: { engine },
    });
    await expect(broken).rejects.toThrow(/ansible-playbook is unusable: .*(a\.cfg|no section)/);
  });

  test("finds Python behind a shim", async ({ expect }) => {
    using shims = folderWith({
      "ansible-playbook": `#!/bin/sh\nPATH="${process.env.PATH}" exec ansible-playbook "$@"`,
    });
    chmodSync(join(shims.dir, "ansible-playbook"), 0o755);
    await using ansible = await rig({ files, env: { PATH: shims.dir + delimiter + process.env.PATH } });
    expect((await ansible.run()).outcome.ok).toBe(true);
    expect(ansible.log.lines).toEqual([]);
  });

  test("falls back on a version that it does not know, with one line", async ({ expect }) => {
    using site = folderWith({ "sitecustomize.py": "import ansible.release\nansible.release.__version__ = '2.99.0'" });
    await using ansible = await rig({ files, env: { PYTHONPATH: site.dir } });
    expect((await ansible.run()).outcome.ok).toBe(true);
    expect(ansible.log.lines).toMatchObject([{ level: "warn", message: expect.stringMatching(/"process".*2\.99\.0/) }]);
  });

  test("names an inventory that does not exist, and leaves nothing behind", async ({ expect }) => {
    using scratch = folderWith();
    const opening = rig({ files, scratchDir: scratch.dir, env: { ANSIBLE_INVENTORY: "hosts" } });
    await expect(opening).rejects.toThrow(/^ANSIBLE_INVENTORY: \/.*\/hosts does not exist/);
    expect(readdirSync(scratch.dir)).toEqual([]);
  });

  test("names a scratch folder that cannot be used, then or later", async ({ expect }) => {
    await expect(rig({ files, scratchDir: "/dev/null/scratch" })).rejects.toThrow(/^The scratch folder \/dev\/null/);
    await using ansible = await rig({ files });
    const own = join(
      ansible.scratchDir,
      readdirSync(ansible.scratchDir).find((name) => name !== "ansible-operator"),
    );
    rmSync(own, { recursive: true });
    writeFileSync(own, "");
    expect((await ansible.run()).outcome.message).toMatch(/^The scratch folder .* cannot be used/);
    expect(describeScratchError("/s", Object.assign(new Error("write"), { code: "ENOSPC" }))).toMatch(/\/s is full/);
  });
});
