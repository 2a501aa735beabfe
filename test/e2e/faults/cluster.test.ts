import { describe, expect, test } from "vitest";
import { client, cluster, until } from "../support/cluster.ts";
import { ledgerKind, rig } from "./support/rig.ts";

const kind = await ledgerKind();
const RBAC = "rbac.authorization.k8s.io/v1";

describe.concurrent("a cluster that changes", () => {
  test("a namespace is deleted with its resources", async (context) => {
    const world = await rig(context, kind, { watch: { startup: "changed" } });
    await world.start({ home: await cluster.createNamespace() });
    await world.populate();
    const namespace = { apiVersion: "v1", kind: "Namespace", name: world.namespace };
    await client.delete(namespace);
    await until("its resources to be gone", async () => (await client.list(world.type)).length === 0);
    await world.settled();
  });

  test("a resource is deleted during its run and made again at once", async (context) => {
    const world = await rig(context, kind);
    await world.start();
    const release = world.ledger.hold("phoenix");
    await world.create("phoenix", { value: "old" });
    await world.noted({ name: "phoenix" });
    await world.delete("phoenix");
    release();
    await until("the name to be free", () => world.create("phoenix", { value: "new" }).catch(() => false));
    await world.settled();
    expect(world.ledger.entries({ value: "new", finalizing: true })).toEqual([]);
  });

  test("rights in the watched namespaces alone are enough", async (context) => {
    const [one, other] = await Promise.all([rig(context, kind), rig(context, kind)]);
    const { token } = await cluster.serviceAccount(one.namespace, "operator");
    const rules = [
      { apiGroups: [kind.group], resources: [kind.plural], verbs: ["get", "list", "watch", "patch"] },
      { apiGroups: [kind.group], resources: [`${kind.plural}/status`], verbs: ["patch"] },
      { apiGroups: [""], resources: ["configmaps"], verbs: ["get", "list", "watch", "create", "patch", "delete"] },
    ];
    const subjects = [{ kind: "ServiceAccount", name: "operator", namespace: one.namespace }];
    const grant = (namespace: string) => {
      const metadata = { name: "operator", namespace };
      return cluster.install([
        { apiVersion: RBAC, kind: "Role", metadata, rules },
        { apiVersion: RBAC, kind: "RoleBinding", metadata, subjects, roleRef: { kind: "Role", name: "operator" } },
      ]);
    };
    await grant(one.namespace);
    const env = { WATCH_NAMESPACE: `${one.namespace},${other.namespace}` };
    const operator = await one.start({ user: { token }, env, waitFor: "/healthz" });
    await operator.readiness(`verbs: [list, watch]} in ${other.namespace}`);
    await one.populate();

    await grant(other.namespace);
    await operator.readiness("ok");
    const refused: string[] = [];
    operator.link.answered = ({ method, url }, status) => status === 403 && refused.push(`${method} ${url}`);
    await one.disturb();
    await one.settled();
    await other.create("elsewhere");
    await other.settled();
    expect(refused).toEqual([]);
  });
});
