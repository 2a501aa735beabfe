import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { client, cluster, freshKind, until } from "../support/cluster.ts";
import { type Replica, rig } from "./support/rig.ts";

const kind = await freshKind();
const RBAC = "rbac.authorization.k8s.io/v1";

const readiness = (operator: Replica, text: string) =>
  operator.until(`/readyz to say "${text}"`, async () =>
    (await (await operator.probe("/readyz")).text()).includes(text),
  );

describe.concurrent("a cluster that changes", () => {
  test("a CRD comes late, goes with its resources, and comes again", async (context) => {
    const group = `late-${randomUUID()}.example.com`;
    const late = { ...kind, group, apiVersion: `${group}/v1` };
    const definition = { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" };
    const world = await rig(context, late);
    const operator = await world.start({ waitFor: "/healthz" });
    await readiness(operator, "is its CRD installed?");

    await freshKind({ group });
    await world.create("first");
    await world.settled();

    await client.delete({ ...definition, name: `${kind.plural}.${group}` });
    await world.noted({ name: "first", finalizing: true, ok: true });
    await readiness(operator, "is its CRD installed?");
    await until(
      "the CRD to be gone",
      async () => !(await client.get({ ...definition, name: `${kind.plural}.${group}` })),
    );

    await freshKind({ group });
    await world.create("second");
    await world.settled();
    await readiness(operator, "ok");
  });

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
    await readiness(operator, `verbs: [list, watch]} in ${other.namespace}`);
    await one.populate();

    await grant(other.namespace);
    await readiness(operator, "ok");
    const refused: string[] = [];
    operator.link.answered = ({ method, url }, status) => status === 403 && refused.push(`${method} ${url}`);
    await one.disturb();
    await one.settled();
    await other.create("elsewhere");
    await other.settled();
    expect(refused).toEqual([]);
  });
});
