import { describe, expect, test } from "vitest";
import { ledgerKind, rig } from "../faults/support/rig.ts";
import { client, cluster, until } from "../support/cluster.ts";
import { coxswain } from "../support/operator.ts";
import { ELECT, HASTY, held, holding, leaseOf, leaseRef, PATIENT } from "./replicas.ts";

const kind = await ledgerKind();

describe.concurrent("leader election", () => {
  test("a standby waits, and takes over when the leader's last run has ended", async (context) => {
    const world = await rig(context, kind, { watch: { startup: "changed" } });
    const args = [...ELECT, ...PATIENT, "--graceful-shutdown-timeout=10m"];
    const leader = await world.start({ args });
    await world.populate();
    const standby = await world.start({ args });
    const { holder } = await standby.logged("Waiting for the Lease");
    expect((await standby.why("widget/edited")).stdout).toContain(holder);

    const release = world.ledger.hold("edited");
    await world.set("edited", "last");
    await world.noted({ value: "last" });
    const stopped = leader.stop();
    await leader.logged("The operator is stopping");
    await world.create("meanwhile");
    expect([await held(leader), await held(standby)]).toEqual([1, 0]);
    release();

    expect(await stopped).toBe(0);
    await world.settled();
    expect(world.ledger.entries({ pid: standby.pid, event: "start" }).map(({ name }) => name)).toEqual(["meanwhile"]);
    expect(await leaseOf(world.namespace)).toMatchObject({ leaseTransitions: 1, leaseDurationSeconds: 1200 });
  });

  test("a frozen leader that wakes up writes nothing, and campaigns again", async (context) => {
    const world = await rig(context, kind);
    const frozen = await world.start({ args: [...ELECT, ...HASTY] });
    const release = world.ledger.hold("contested");
    await world.create("contested", { value: "stale" });
    await world.noted({ pid: frozen.pid, value: "stale" });
    const successor = await world.start({ args: [...ELECT, ...PATIENT] });

    process.kill(frozen.pid, "SIGSTOP");
    await world.set("contested", "fresh");
    release();
    await world.noted({ pid: successor.pid, value: "fresh", ok: true });
    const writes: string[] = [];
    frozen.link.fault = ({ method, url }) =>
      void (method !== "GET" && !/\/(leases|events)/.test(url) && writes.push(url));
    process.kill(frozen.pid, "SIGCONT");

    await frozen.logged("Lost the Lease");
    await frozen.logged("Run failed");
    expect(writes).toEqual([]);
    expect((await client.get(world.copyOf("contested")))?.data).toEqual({ value: "fresh" });

    await successor.stop();
    await world.set("contested", "again");
    await world.noted({ pid: frozen.pid, value: "again", ok: true });
  });

  test("a leader that is cut off cancels its runs before another begins", async (context) => {
    const world = await rig(context, kind);
    const leader = await world.start({ args: [...ELECT, HASTY[1]] });
    await world.create("endless", { wait: 3_600_000 });
    await world.noted({ name: "endless" });
    await world.start({ args: [...ELECT, ...PATIENT] });

    leader.link.fault = () => new Promise(() => {});
    leader.link.silence({ all: true });
    await client.patch(world.ref("endless"), { spec: { wait: 0 } });
    await world.settled();
    expect(await held(leader)).toBe(0);
  });

  test("another program's Lease is respected for its own duration, whatever its clock says", async (context) => {
    const world = await rig(context, kind);
    const spec = { holderIdentity: "other", leaseDurationSeconds: 3600, renewTime: "2001-01-01T00:00:00.000000Z" };
    const { apiVersion, kind: leaseKind, ...metadata } = leaseRef(world.namespace);
    await client.create({ apiVersion, kind: leaseKind, metadata, spec });
    const operator = await world.start({ args: [...ELECT, ...HASTY] });
    expect(await operator.logged("Waiting for the Lease")).toMatchObject({ holder: "other" });
    await world.create("waiting");
    expect(world.ledger.entries()).toEqual([]);

    await client.patch(leaseRef(world.namespace), { spec: { leaseDurationSeconds: 1 } });
    await world.settled();
    await operator.stop();
    expect(await leaseOf(world.namespace)).toMatchObject({ holderIdentity: "", leaseDurationSeconds: 1 });
  });

  test("get, create and update are enough, a lack of them is told, and a deleted Lease is restored", async (context) => {
    const world = await rig(context, kind);
    const { token } = await cluster.serviceAccount(world.namespace, "operator");
    const metadata = { name: "operator", namespace: world.namespace };
    const apiVersion = "rbac.authorization.k8s.io/v1";
    const own = { apiGroups: ["", kind.group], resources: ["*"], verbs: ["*"] };
    const leases = { apiGroups: ["coordination.k8s.io"], resources: ["leases"], verbs: ["get", "create", "update"] };
    const [roleRef, subjects] = [{ kind: "Role", name: "operator" }, [{ kind: "ServiceAccount", name: "operator" }]];
    await cluster.install({ apiVersion, kind: "Role", metadata, rules: [own] });
    await cluster.install({ apiVersion, kind: "RoleBinding", metadata, roleRef, subjects });
    const operator = await world.start({ args: [...ELECT, ...HASTY], user: { token }, waitFor: "/healthz" });
    await operator.logged("RBAC lacks the rule {apiGroups: [coordination.k8s.io]");
    // The probe tells the last failure, which on a busy machine may be a timeout for a round.
    const readiness = async () => (await operator.probe("/readyz")).text();
    await until("the probe to name the rule", async () => (await readiness()).includes("resources: [leases]"));

    await cluster.install({ apiVersion, kind: "Role", metadata, rules: [own, leases] });
    await holding([operator], [1]);
    await client.delete(leaseRef(world.namespace));
    await until("the Lease to be restored", () => leaseOf(world.namespace));
    await world.populate();
  });

  test("it needs a name for the Lease", async (context) => {
    const { cwd } = await rig(context, kind);
    const { exitCode, all } = await coxswain(["run", "--health-probe-bind-address=0", "--shards=2"], {
      cwd,
      all: true,
    });
    expect(all).toContain("give --leader-election-id");
    expect(exitCode).toBe(1);
  });
});
