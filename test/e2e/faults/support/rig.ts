import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Cluster, type DefinedKind, until } from "@coxswain/core/testing";
import { expect, type TestContext } from "vitest";
import { cluster as shared } from "../../support/cluster.ts";
import { project, startOperator } from "../../support/operator.ts";
import { LEDGER_WATCH, Ledger, lagging } from "./ledger.mjs";
import { FaultyLink } from "./link.mjs";

export interface RigOptions {
  cluster?: Cluster;
  /** Further keys of the watch. */
  watch?: object;
}

/** One kind for all files. It stays, since deleting it would wait for finalizers that no operator is left to run. */
export const ledgerKind = () => shared.defineKind({ group: "ledger.example.com", kind: "Widget" });

export type Rig = Awaited<ReturnType<typeof rig>>;
export type Replica = Awaited<ReturnType<Rig["start"]>>;

/** A namespace with resources of `kind`, and built operators that reach it through faulty links and keep one ledger. */
export async function rig(context: TestContext, kind: DefinedKind, { cluster = shared, watch }: RigOptions = {}) {
  const { client } = cluster;
  const namespace = await cluster.createNamespace();
  const { group, version, apiVersion } = kind;
  const type = { apiVersion, kind: kind.kind, namespace };
  const cwd = project({ "watches.yaml": [{ group, version, kind: kind.kind, ...LEDGER_WATCH, ...watch }] });
  const ledger = new Ledger(join(cwd, "ledger"));
  const ref = (name: string) => ({ ...type, name });
  const create = (name: string, spec: object = {}) =>
    client.create({ apiVersion, kind: kind.kind, metadata: { name, namespace }, spec: { value: 0, ...spec } });
  const set = (name: string, value: unknown) => client.patch(ref(name), { spec: { value } });
  let started = 0;

  async function start({ args = [], env, user, waitFor, home = namespace, direct }: Start = {}) {
    const link = await FaultyLink.open(cluster.config);
    const KUBECONFIG = link.writeKubeconfig(join(cwd, `kubeconfig-${started++}`), home, { user, direct });
    const all = { KUBECONFIG, LEDGER: ledger.file, WATCH_NAMESPACE: namespace, ...env };
    const operator = await startOperator({ cwd, args, env: all, waitFor });
    const kill = async () => {
      await operator.stop("SIGKILL");
      ledger.died(operator.pid);
    };
    context.onTestFinished(() => kill().then(() => link.close()));
    const readyz = async () => (await operator.probe("/readyz")).text();
    const readiness = (text: string) =>
      operator.until(`/readyz to say ${text}`, async () => (await readyz()).includes(text));
    return { ...operator, link, kill, readiness };
  }

  /** Waits until every resource has converged, and checks that no finalizer was skipped and no runs overlapped. */
  async function settled(): Promise<void> {
    const hasConverged = async () => {
      const { length } = await lagging(client, type);
      // Listing hundreds of resources again and again would take the CPU that they wait for.
      await sleep(Math.min(length * 20, 2000));
      return length === 0;
    };
    await until("convergence", hasConverged, { timeout: 150_000 }).catch(async () =>
      expect(await lagging(client, type), "resources that did not converge").toEqual([]),
    );
    expect(ledger.unfinalized(await client.list(type)), "skipped finalizers").toEqual([]);
    expect(ledger.overlaps(), "overlapping runs").toEqual([]);
  }

  return {
    namespace,
    type,
    cwd,
    ledger,
    ref,
    create,
    set,
    start,
    settled,
    delete: (name: string) => client.delete(ref(name)),
    copyOf: (name: string) => ({ apiVersion: "v1", kind: "ConfigMap", namespace, name }),
    /** Waits for an entry of the ledger with these fields. */
    noted: (fields: object) => until(`a run with ${JSON.stringify(fields)}`, () => ledger.entries(fields)[0]),
    /** Makes the resources that `disturb` needs, and waits for them. */
    async populate() {
      await Promise.all(["edited", "deleted", "drifted", "stripped"].map((name) => create(name)));
      await settled();
    },
    /** One change of each sort that an operator could miss. */
    disturb: () =>
      Promise.all([
        create("created"),
        set("edited", 1),
        client.delete(ref("deleted")),
        client.patch({ apiVersion: "v1", kind: "ConfigMap", namespace, name: "drifted" }, { data: { value: "drift" } }),
        client.delete({ apiVersion: "v1", kind: "ConfigMap", namespace, name: "stripped" }),
      ]),
  };
}

interface Start {
  args?: string[];
  env?: Record<string, string>;
  /** The user of its kubeconfig; an administrator by default. */
  user?: object;
  /** The operator's own namespace. */
  home?: string;
  /** Bypasses the link, which lives in this process and is slow when it is busy. */
  direct?: boolean;
  waitFor?: "/readyz" | "/healthz";
}
