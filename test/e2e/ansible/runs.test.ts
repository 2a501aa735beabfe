import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { until } from "@coxswain/core/testing";
import { beforeAll, describe, test } from "vitest";
import { isAlive, pidsIn } from "./processes.ts";
import { ENGINES, playbook, rig } from "./rig.ts";

const files = {
  "playbook.yml": `- import_playbook: "{{ case }}.yml"\n`,
  "library/requeue_after.py": `from ansible.module_utils.basic import AnsibleModule
module = AnsibleModule({"time": {}})
module.exit_json(period=module.params["time"])`,
  "requeue.yml": playbook(`
    - requeue_after: { time: "{{ period }}" }
    - name: Go on
      debug: { msg: after }`),
  "rescue.yml": playbook(`
    - block: [{ fail: { msg: rescued } }]
      rescue: [{ debug: {} }]
    - fail: { msg: ignored }
      ignore_errors: true
    - name: Give up
      fail: { msg: fatal }
      when: fatal`),
  "unreachable.yml": playbook(`
    - name: Reach nobody
      ping:
      vars: { ansible_remote_tmp: /dev/null/nowhere }`),
  "syntax.yml": playbook(`
    - name: Fine
      debug:
    - name: [unclosed`),
  "killed.yml": playbook(`
    - name: Kill the playbook
      debug: { msg: "{{ lookup('pipe', 'kill -9 $(ps -o ppid= -p $PPID)') }}" }`),
  "hang.yml": playbook(`
    - shell: python3 -c 'import os, time; os.setsid(); time.sleep(600)' >/dev/null 2>&1 & echo $!
      register: daemon
    - name: Hang
      shell: echo $$ {{ daemon.stdout }} > {{ file }}; sleep 600`),
  "background.yml": playbook(`
    - name: Leave
      shell: echo $$ > {{ file }}; until [ -e {{ file }}.go ]; do sleep 0.05; done; cat {{ inventory_file }} > {{ file }}
      async: 600
      poll: 0
      when: job is undefined
    - { name: Ask, async_status: { jid: "{{ job }}" }, when: job is defined }
    - name: Show
      debug:
        msg:
          inventory: "{{ inventory_file }}"
          cwd: "{{ lookup('pipe', 'readlink /proc/$PPID/cwd || pwd') }}"
          runDir: "{{ ansible_remote_tmp }}"`),
  "show.yml": playbook(`
    - name: Show
      debug:
        msg:
          text: "{{ text }}"
          verbosity: "{{ ansible_verbosity }}"
          extra: "{{ from_args }}"
          reasons: "{{ coxswain_reasons }}"
          env: "{{ query('env', 'KUBECONFIG', 'K8S_AUTH_KUBECONFIG', 'INHERITED') }}"
          mode: "{{ lookup('pipe', 'ls -l $AWX_ISOLATED_DATA_DIR/../../env/extravars')[:10] }}"
          temporary: "{{ [lookup('env', 'TMPDIR'), lookup('config', 'DEFAULT_LOCAL_TMP'), ansible_remote_tmp] }}"`),
};

describe.concurrent.each(ENGINES)("the %s engine", (engine) => {
  let ansible: Awaited<ReturnType<typeof rig>>;
  beforeAll(async () => {
    const env = { INHERITED: "yes", ANSIBLE_VERBOSITY_STORE_SHOP_EXAMPLE_COM: "1" };
    ansible = await rig({ files, env, settings: { engine, verbosity: 4, args: `'-e "from_args=one"'` } });
    return ansible.close;
  });

  test("passes on variables and settings, and keeps its files private and in the scratch folder", async ({
    expect,
  }) => {
    const run = await ansible.run({ spec: { case: "show", text: "{{ 6 * 7 }}" }, kubeconfig: "/run/config" });
    const { temporary, verbosity, ...shown } = run.result("Show").msg;
    expect(shown).toEqual({
      text: "{{ 6 * 7 }}",
      extra: "one",
      reasons: [{ type: "created" }],
      env: ["/run/config", "/run/config", "yes"],
      mode: "-rw-------",
    });
    expect(Number(verbosity)).toBe(1);
    expect(temporary.filter((path) => !path.startsWith(ansible.scratchDir))).toEqual([]);
    expect(statSync(run.artifacts).mode & 0o777).toBe(0o700);
    expect(run.steps).toEqual([{ name: "Show", duration: expect.any(Number), result: "ok" }]);
    expect(run.lines).toMatchObject([
      { level: "warn", keys: ["spec.text"] },
      { message: "Show", output: expect.stringContaining("{{ 6 * 7 }}") },
    ]);
  });

  test("takes a resource's own verbosity, and masks what it stores", async ({ expect }) => {
    const run = await ansible.run({
      spec: { case: "show", text: "hunter2" },
      metadata: { annotations: { "ansible.sdk.operatorframework.io/verbosity": "3" } },
      secret: { password: "hunter2" },
    });
    expect(Number(run.result("Show").msg.verbosity)).toBe(3);
    const stored = readdirSync(run.artifacts, { recursive: true }).filter((name) => name !== "job_events");
    expect(stored.filter((name) => readFileSync(join(run.artifacts, name), "utf8").includes("hunter2"))).toEqual([]);
    expect(readFileSync(join(run.artifacts, "stdout"), "utf8")).toContain('"text": "********"');
  });

  test("reports each task's start, and finishes the playbook before it asks for a requeue", async ({ expect }) => {
    const { outcome, started, steps } = await ansible.run({ spec: { case: "requeue", period: "1m30s" } });
    expect(outcome).toMatchObject({ ok: true, requeueAfter: 90_000 });
    expect(steps.at(-1).name).toBe("Go on");
    expect(started).toEqual([
      { name: "requeue_after", after: 0 },
      { name: "Go on", after: 1 },
    ]);
  });

  test("succeeds with rescued and ignored failures", async ({ expect }) => {
    const { outcome } = await ansible.run({ spec: { case: "rescue", fatal: false } });
    const completion = expect.stringMatching(/^[\d-]+T[\d:.]+\+00:00$/);
    expect(outcome).toEqual({
      ok: true,
      details: { ansibleResult: { ok: 2, changed: 0, skipped: 1, failures: 0, completion } },
    });
  });

  test.for([
    [{ case: "rescue", fatal: true }, /^fatal \(task "Give up", \/.*rescue\.yml:7\)$/],
    [{ case: "unreachable" }, /temporary directory.*\(task "Reach nobody", \/.*unreachable\.yml:3\)$/s],
    [{ case: "syntax" }, /syntax\.yml': line \d/],
    [{ case: "killed" }, /^Ansible was killed \(task "Kill the playbook", \/.*killed\.yml:3\)$/],
    [{ case: "requeue", period: "soon" }, /^requeue_after: expected a duration .* "soon"/],
  ])("says where and why %j fails", async ([spec, message], { expect }) => {
    expect((await ansible.run({ spec })).outcome).toMatchObject({ ok: false, message: expect.stringMatching(message) });
  });

  test("lets background work outlast its run and its resource, and removes their files after it", async ({
    expect,
  }) => {
    const [file, metadata] = [join(ansible.projectDir, "background"), { name: "patient", namespace: "default" }];
    const folder = ansible.folderOf("patient");
    const first = await ansible.run({ spec: { case: "background", file }, metadata });
    const { runDir, ...paths } = first.result("Show").msg;
    expect(paths).toEqual({ inventory: join(folder, "inventory/hosts"), cwd: join(folder, "project") });
    const [pid] = await until("the work to begin", () => pidsIn(file));

    const job = first.result("Leave").ansible_job_id;
    const second = await ansible.run({ spec: { case: "background", file, job }, metadata });
    expect([second.outcome.ok, Boolean(second.result("Ask").finished)]).toEqual([true, false]);
    const forgotten = ansible.runner.forget(metadata);
    await until("the second run's files to go", () => !existsSync(second.result("Show").msg.runDir));
    expect([isAlive(pid), existsSync(runDir), existsSync(folder)]).toEqual([true, true, true]);

    ansible.write("background.go", "");
    await forgotten;
    expect(readFileSync(file, "utf8")).toMatch(/^localhost /);
    expect([existsSync(runDir), existsSync(folder)]).toEqual([false, false]);
  });

  test("ends all of a run's processes when it is cancelled, daemons too", async ({ expect }) => {
    const [file, controller] = [join(ansible.projectDir, "pids"), new AbortController()];
    const running = ansible.run({ spec: { case: "hang", file }, signal: controller.signal });
    const pids = await until("the task to hang", () => pidsIn(file));
    expect(pids.map(isAlive)).toEqual([true, true]);
    controller.abort(new Error("time is up"));
    const { outcome, artifacts } = await running;
    expect(pids.map(isAlive)).toEqual([false, false]);
    expect(outcome.message).toMatch(/^Cancelled: time is up \(task "Hang"/);
    expect(existsSync(join(artifacts, "stdout"))).toBe(true);
  });
});
