import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort, until } from "@coxswain/core/testing";
import { execa } from "execa";
import { LEDGER_WATCH, Ledger, lagging } from "../../e2e/faults/support/ledger.mjs";

const CLI = join(import.meta.dirname, "../../../apps/operator/dist/cli.js");

/** Gives `measure` a namespace of its own, and a way to start replicas there that are killed afterwards. */
export async function withFleet(plane, { group, version, apiVersion, kind }, watch, measure) {
  const namespace = await plane.createNamespace();
  const cwd = mkdtempSync(join(tmpdir(), "coxswain-bench-"));
  const ledger = new Ledger(join(cwd, "ledger"));
  const type = { apiVersion, kind, namespace };
  const children = [];
  writeFileSync(join(cwd, "watches.yaml"), JSON.stringify([{ group, version, kind, ...LEDGER_WATCH, ...watch }]));

  async function start(...flags) {
    const [probes, metrics] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
    const args = [
      ...["--leader-elect", "--leader-election-id=bench", `--leader-election-namespace=${namespace}`],
      ...[`--health-probe-bind-address=${probes}`, `--metrics-bind-address=${metrics}`, "--proxy-port=0", ...flags],
    ];
    const env = { KUBECONFIG: plane.kubeconfig, WATCH_NAMESPACE: namespace, LEDGER: ledger.file };
    const child = execa(process.execPath, [CLI, "run", ...args], { cwd, env, stdio: "ignore", reject: false });
    children.push(child);
    await until("a replica to be ready", async () => (await fetch(`http://${probes}/readyz`).catch(() => {}))?.ok);
    const scrape = async () => (await fetch(`http://${metrics}/metrics`)).text();
    const held = async () => (await scrape()).match(/^leader_election_master_status.* 1$/gm)?.length ?? 0;
    return { child, held };
  }

  try {
    return await measure({
      start,
      ledger,
      namespace,
      apply: (name, spec) => plane.client.apply({ apiVersion, kind, metadata: { name, namespace }, spec }),
      converged: () => until("convergence", async () => (await lagging(plane.client, type)).length === 0),
    });
  } finally {
    for (const child of children) child.kill("SIGKILL");
    await Promise.all(children);
    rmSync(cwd, { recursive: true });
  }
}
