import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "vitest";
import { client, conditionOf, sandbox, until } from "../support/cluster.ts";
import { project, startOperator } from "../support/operator.ts";
import { ancestorsOf, isAlive, pidsIn } from "./processes.ts";
import { playbook } from "./rig.ts";

describe.concurrent("the operator", () => {
  test.for(["warm", "process"])("leaves no process of the %s engine after SIGKILL", async (engine, { expect }) => {
    const box = await sandbox();
    const hang = playbook(`
      - shell: echo $$ > pid; sleep 600`);
    const cwd = project({ "hang.yml": hang, "watches.yaml": [{ ...box.gvk, playbook: "hang.yml" }] });
    const operator = await startOperator({ cwd, args: [`--ansible-engine=${engine}`] });
    await box.create("hanging");
    const [shell] = await operator.until("the task to hang", () => pidsIn(join(cwd, "pid")));
    const processes = [shell, ...ancestorsOf(shell)];
    expect(processes.length).toBeGreaterThan(4);
    await operator.stop("SIGKILL");
    await until("all of them to end", () => !processes.some(isAlive));
    const left = readdirSync(operator.scratchDir, { recursive: true });
    expect(left.filter((path) => path.includes("extravars"))).toEqual([]);
  });

  test("follows ansible-operator's environment and flags, and reports every kind of end", async ({ expect }) => {
    const box = await sandbox();
    const cwd = project({
      "watches.yaml": [{ ...box.gvk, role: "facts", retry: { initial: "1h", max: "1h" } }],
      "inventory/hosts": "localhost ansible_connection=local ansible_python_interpreter={{ansible_playbook_python}}",
      "inventory/group_vars/all.yml": "region: north",
      "elsewhere/facts/tasks/main.yml": `
        - debug: { msg: "{{ [region, colour, ansible_verbosity, ansible_facts.system is defined] | join('+') }}" }
        - include_tasks: "{{ next }}.yml"`,
      "elsewhere/facts/tasks/rescued.yml": "- { block: [fail: {}], rescue: [debug: {}] }",
      "elsewhere/facts/tasks/unreachable.yml": "- { ping: {}, vars: { ansible_remote_tmp: /dev/null/nowhere } }",
      "elsewhere/facts/tasks/syntax.yml": "- debug: {}\n- name: [unclosed",
    });
    await using operator = await startOperator({
      cwd,
      args: ["--ansible-roles-path=elsewhere", "--ansible-args='-e colour=red'", "--ansible-verbosity=0"].concat(
        "--ansible-log-events=nothing",
      ),
      env: { ANSIBLE_INVENTORY: "inventory", ANSIBLE_DEBUG_LOGS: "True", ANSIBLE_GATHERING: "smart" },
    });
    for (const next of ["rescued", "unreachable", "syntax"]) await box.create(next, { next });
    const failureOf = async (name) => conditionOf(await box.reached(name, "Failure"), "Failure").message;

    await box.reached("rescued");
    expect(await failureOf("unreachable")).toMatch(/task "ping", .*unreachable\.yml:1/);
    expect(await failureOf("syntax")).toMatch(/syntax\.yml': line \d/);
    await operator.logged("north+red+0+True");
    expect(operator.logs().filter(({ msg }) => msg === "debug")).toEqual([]);
  });

  test("gives a role's condition the time that it lacks, and keeps one that it has", async ({ expect }) => {
    const box = await sandbox();
    const timeless = { type: "Ready", status: "True", extra: 1 };
    const timed = { type: "Backup", status: "False", lastTransitionTime: "2020-01-01T00:00:00Z" };
    await box.create("a");
    await client.patch(box.ref("a"), { status: { conditions: [timeless, timed] } }, { subresource: "status" });
    const cwd = project({
      "play.yml": playbook("\n      - meta: noop"),
      "watches.yaml": [{ ...box.gvk, playbook: "play.yml" }],
    });
    await using _ = await startOperator({ cwd });
    const { conditions } = (await box.reached("a")).status;
    expect(conditions.slice(0, 2)).toEqual([
      { ...timeless, lastTransitionTime: expect.stringMatching(/^20.*Z$/) },
      timed,
    ]);
  });
});
