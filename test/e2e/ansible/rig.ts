import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { SecretMask } from "@coxswain/core";
import { ansibleRunner } from "@coxswain/runner-ansible";
import { resolveWatches } from "@coxswain/watches";
import { Registry } from "prom-client";
import { maskOutcome, maskRun } from "../../../packages/core/src/gateway/masking.ts";
import { folderWith, recordingLogger } from "../../../packages/runner-ansible/test/support.ts";

export const ENGINES = ["warm", "process"];

/** A playbook with these tasks, which may be indented as a whole. */
export function playbook(tasks) {
  const indent = /^ */.exec(tasks.replace(/^\n/, ""))[0];
  return `- hosts: localhost\n  tasks:${tasks.replaceAll(`\n${indent}`, "\n    ")}\n`;
}

/** The runner of one watch on real Ansible, with this function in the place of core. */
export async function rig({ files, projectDir, watch: input, settings, env, scratchDir }) {
  const folder = folderWith(files);
  const log = recordingLogger();
  const host = {
    log,
    env: { ...process.env, ANSIBLE_GATHERING: "explicit", LC_ALL: "C.UTF-8", ...env },
    projectDir: projectDir ?? folder.dir,
    scratchDir: scratchDir ?? join(folder.dir, ".scratch"),
    metrics: new Registry(),
  };
  const content = input?.role ? {} : { playbook: "playbook.yml" };
  const entry = { group: "shop.example.com", version: "v1", kind: "Store", ...content, ...input };
  [host.watch] = resolveWatches([entry], { cwd: host.projectDir, env: host.env });
  const plugin = ansibleRunner({ userMetricsPort: 0, ...settings });
  const runner = await plugin.create(plugin.options.parse(host.watch.runner.options), host).catch((error) => {
    folder[Symbol.dispose]();
    throw error;
  });
  let runCount = 0;
  const folderOf = (name, namespace = "default") =>
    join(host.scratchDir, "ansible-operator/runner/shop.example.com/v1/Store", namespace, name);

  /** Runs of one resource never overlap, so each is of a new one unless it is given a name. */
  async function run({ spec = {}, metadata, kubeconfig = "/nowhere/kubeconfig", secret, ...rest } = {}) {
    const object = { kind: "Store", metadata: { name: `shop-${++runCount}`, namespace: "default", ...metadata }, spec };
    const [id, started, steps, runLog, secrets] = [randomUUID(), [], [], recordingLogger(), new SecretMask()];
    secrets.add({ stringData: secret });
    const unmasked = {
      id,
      object,
      finalizing: false,
      reasons: [{ type: "created" }],
      signal: new AbortController().signal,
      log: runLog,
      kubeconfig: async () => kubeconfig,
      explainReads: () => {},
      step: (step) => steps.push(step),
      stepStarted: (name) => started.push({ name, after: steps.length }),
      ...rest,
    };
    const outcome = maskOutcome(await runner.run(maskRun(unmasked, secrets)), secrets);
    const artifacts = join(folderOf(object.metadata.name, object.metadata.namespace), "artifacts", id);
    const events = () =>
      readdirSync(join(artifacts, "job_events"))
        .map((name) => JSON.parse(readFileSync(join(artifacts, "job_events", name), "utf8")))
        .sort((a, b) => a.counter - b.counter);
    const resultOf = (task) => events().findLast(({ event_data }) => event_data.task === task && event_data.res);
    return {
      outcome,
      started,
      steps,
      lines: runLog.lines,
      artifacts,
      events,
      result: (task) => resultOf(task)?.event_data.res,
    };
  }

  async function close() {
    await runner.close();
    folder[Symbol.dispose]();
  }
  return { ...host, runner, run, folderOf, write: folder.write, close, [Symbol.asyncDispose]: close };
}
