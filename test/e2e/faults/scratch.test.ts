import { join } from "node:path";
import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { cluster, conditionOf, freshKind, sandbox, until } from "../support/cluster.ts";
import { CLI, project } from "../support/operator.ts";

// A mount namespace gives the operator a small file system of its own. Only Linux has them, and not every container.
const isRoot = process.getuid?.() === 0;
const PRIVATE = isRoot ? ["--mount"] : ["--mount", "--map-root-user"];
const ENTER = isRoot ? ["--mount"] : ["--mount", "--user", "--preserve-credentials"];
const canMount = !(await execa({ reject: false })`unshare ${PRIVATE} mount -t tmpfs none ${project()}`).failed;
const kind = await freshKind();

const play = (state: string) => {
  const definition = { apiVersion: "v1", kind: "ConfigMap", metadata: "{{ ansible_operator_meta }}" };
  return [{ hosts: "localhost", gather_facts: false, tasks: [{ "kubernetes.core.k8s": { state, definition } }] }];
};

// Each is mounted over the folder. The folder itself would not stay full, since runs free space after they have ended,
// and it cannot be made read-only while files are open.
const troubles = {
  full: 'mount -t tmpfs -o size=4k none "$0" && ! cat /dev/zero > "$0/filler"',
  "read-only": 'mount --bind -o ro "$0" "$0"',
};

describe.skipIf(!canMount).concurrent("the scratch folder", () => {
  test.for(Object.entries(troubles))("is %s for a while", async ([trouble, begin], context) => {
    const box = await sandbox(kind);
    const finalizer = { name: "test.example.com/cleanup", playbook: "absent.yml" };
    const cwd = project({
      "watches.yaml": [{ ...box.gvk, playbook: "present.yml", finalizer, retry: { initial: "1s", max: "2s" } }],
      "present.yml": play("present"),
      "absent.yml": play("absent"),
      "scratch/.keep": "",
    });
    const scratch = join(cwd, "scratch");
    const off = ["--health-probe-bind-address", "--metrics-bind-address", "--proxy-port", "--ansible-metrics-port"];
    const command = [process.execPath, CLI, "run", `--scratch-dir=${scratch}`, ...off.map((flag) => `${flag}=0`)];
    const env = { KUBECONFIG: cluster.kubeconfig, WATCH_NAMESPACE: box.namespace };
    const script = 'mount -t tmpfs -o size=32m none "$0" && exec "$@"';
    const operator = execa({ cwd, env, reject: false })`unshare ${PRIVATE} sh -c ${script} ${scratch} ${command}`;
    context.onTestFinished(async () => void (operator.kill() && (await operator)));
    const inside = (line: string) => execa`nsenter --target ${String(operator.pid)} ${ENTER} sh -c ${line} ${scratch}`;
    await box.create("deleted");
    await box.reached("deleted");

    await inside(begin);
    await Promise.all([box.create("created"), box.delete("deleted")]);
    for (const name of ["created", "deleted"]) {
      const failure = await until(`${name} to fail`, async () => conditionOf(await box.get(name), "Failure")?.message);
      expect(failure).toContain(scratch);
      expect(failure).toMatch(trouble === "full" ? /is full|no space left/i : /read-only/i);
    }
    expect(await box.read("ConfigMap", "deleted")).toBeDefined();

    await inside('umount --lazy "$0"');
    await Promise.all([box.reached("created"), box.gone("deleted")]);
    expect(await box.read("ConfigMap", "created")).toBeDefined();
    expect(await box.read("ConfigMap", "deleted")).toBeUndefined();
  });
});
