import type { ApiRequest, Transport } from "@coxswain/core";
import handlers, { type Context, type Handler, PermanentError } from "@coxswain/runner-js";
import { resolveWatches } from "@coxswain/watches";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { client, cluster, conditionOf, freshKind, sandbox, until } from "../support/cluster.ts";

const CONFIG_MAP = { apiVersion: "v1", kind: "ConfigMap" } as const;
const kind = await freshKind();

async function operate(handler: Handler | string, given?: Awaited<ReturnType<typeof sandbox>>, watch = {}) {
  const box = given ?? (await sandbox(kind));
  const applies: ApiRequest[] = [];
  const intercept = (next: Transport) => (request: ApiRequest) => {
    if (request.method === "PATCH" && request.path.includes("/configmaps/")) applies.push(request);
    return next(request);
  };
  const watches = resolveWatches([{ ...box.gvk, handler, ...watch }]);
  const operator = await cluster.startOperator({
    watches,
    runners: [handlers],
    namespaces: [box.namespace],
    intercept,
  });
  const history = (name: string) => operator.explain({ kind: box.kind, name, namespace: box.namespace })[0];
  const change = async (name: string, spec: object) => {
    await box.patch(name, { spec });
    return box.reached(name);
  };
  return {
    ...box,
    applies,
    history,
    change,
    stop: () => operator.stop(),
    [Symbol.asyncDispose]: () => operator.stop(),
  };
}

describe.concurrent("a handler on a real cluster", () => {
  test("the site example makes its objects, reports, and mends what others change", async () => {
    await using box = await operate(`${import.meta.dirname}/../../../examples/site-handler/site.ts`);
    await box.create("blog", { siteTitle: "{{ one }}", replicaCount: 0 });
    const site = await box.reached("blog");
    expect(site.status).toMatchObject({ url: `http://blog.${box.namespace}.svc` });
    expect(conditionOf(site, "Exposed")).toMatchObject({ status: "True", observedGeneration: 1 });
    expect(await box.read("Deployment", "blog", "apps/v1")).toMatchObject({
      metadata: { ownerReferences: [{ uid: site.metadata.uid }] },
      spec: { replicas: 0 },
    });
    const secret = await box.read("Secret", "blog");

    await client.patch({ ...CONFIG_MAP, name: "blog", namespace: box.namespace }, { data: { TITLE: "defaced" } });
    await until("the title to be back", async () => (await box.read("ConfigMap", "blog"))?.data.TITLE === "{{ one }}");
    await box.change("blog", { siteTitle: "two" });
    expect((await box.read("Secret", "blog"))?.data).toEqual(secret?.data);
  });

  test("an apply that would change nothing is not sent, and every other is", async () => {
    await using box = await operate({
      async reconcile({ spec, name, apply, patch, delete: remove }: Context<Record<string, string>>) {
        if (spec.first === "patch") await patch({ ...CONFIG_MAP, name }, { data: { value: "patched" } });
        if (spec.first === "delete") await remove({ ...CONFIG_MAP, name });
        await apply({ ...CONFIG_MAP, data: { value: spec.value } });
      },
    });
    await box.create("one", { value: "a" });
    await box.reached("one");
    let round = 0;
    // Nothing is certain until the watch has shown the last write.
    const untilSkipped = () =>
      until("a run that sends nothing", async () => {
        const before = box.applies.length;
        await box.change("one", { round: ++round, first: null });
        return box.applies.length === before;
      });

    for (const spec of [{ value: "b" }, { first: "patch" }, { first: "delete" }]) {
      await untilSkipped();
      await box.change("one", spec);
      expect((await box.read("ConfigMap", "one"))?.data).toEqual({ value: "b" });
    }
  });

  test("pruning survives a restart, reaches cluster-scoped objects, and spares what was there before", async () => {
    const handler: Handler<{ names: string[] }> = {
      prune: true,
      async reconcile({ spec, namespace, apply }) {
        for (const name of spec.names) {
          await apply({ ...CONFIG_MAP, metadata: { name } });
          await apply({
            apiVersion: "rbac.authorization.k8s.io/v1",
            kind: "ClusterRole",
            metadata: { name: `${namespace}-${name}` },
          });
        }
      },
    };
    await using before = await operate(handler, undefined, { watchAnnotationsChanges: true });
    await client.create({ ...CONFIG_MAP, metadata: { name: "shared", namespace: before.namespace } });
    await before.create("one", { names: ["kept", "dropped", "shared"] });
    await before.reached("one");
    await before.stop();

    await before.patch("one", { spec: { names: ["kept"] } });
    await using after = await operate(handler, before);
    await after.reached("one");
    const left = await client.list({ ...CONFIG_MAP, namespace: after.namespace });
    expect(left.map(({ metadata }) => metadata.name)).toEqual(["kept", "shared"]);
    const role = (name: string) =>
      after.read("ClusterRole", `${after.namespace}-${name}`, "rbac.authorization.k8s.io/v1");
    expect(await role("dropped")).toBeUndefined();
    expect(await role("kept")).toBeDefined();
  });

  test("a wrong spec and a permanent error are not retried, and other errors are", async () => {
    let attempts = 0;
    const handler: Handler<{ plan: string }> = {
      spec: z.object({ plan: z.string() }),
      reconcile({ spec, event }) {
        if (spec.plan === "gold") throw new PermanentError("there is no gold plan");
        if (++attempts < 3) throw new Error("not yet");
        event("Normal", "Subscribed", `to ${spec.plan}`);
      },
    };
    await using box = await operate(handler, undefined, { retry: { initial: "10ms" } });
    await Promise.all([box.create("wrong", { plan: 1 }), box.create("gold", { plan: "gold" })]);
    expect(conditionOf(await box.reached("wrong", "Failure"), "Failure")?.message).toMatch(/^spec\.plan: /);
    expect(conditionOf(await box.reached("gold", "Failure"), "Failure")?.message).toBe("there is no gold plan");

    await box.create("flaky", { plan: "basic" });
    await box.reached("flaky");
    expect(["wrong", "gold", "flaky"].map((name) => box.history(name).runs.length)).toEqual([1, 1, 3]);
    const events = () =>
      client.list({ apiVersion: "v1", kind: "Event", namespace: box.namespace, fieldSelector: "reason=Subscribed" });
    expect(await until("the Event", async () => (await events())[0])).toMatchObject({ message: "to basic" });
  });

  test("one that never ends holds up no other resource, and fails at the watch's timeout", async () => {
    const reconcile = ({ name }: Context) => name === "stuck" && new Promise(() => {});
    await using box = await operate({ reconcile }, undefined, { timeout: "2s" });
    await box.create("stuck");
    await box.create("fine");
    await box.reached("fine");
    expect(conditionOf(await box.reached("stuck", "Failure"), "Failure")?.message).toMatch(/time/);
  });

  test.each([true, false])("what its KubeConfig creates is owned and watched, with isolate: %s", async (isolate) => {
    await using box = await operate(`${import.meta.dirname}/fixtures/client-node.ts`, undefined, {
      options: { isolate },
    });
    const { uid } = (await box.create("one")).metadata;
    await box.reached("one");
    expect((await box.read("ConfigMap", "one"))?.metadata.ownerReferences).toMatchObject([{ uid }]);
    await client.delete({ ...CONFIG_MAP, name: "one", namespace: box.namespace });
    await until("it to be back", () => box.read("ConfigMap", "one"));
  });

  test("two operators in one process share nothing, and one stops without the other", async () => {
    const signing = (by: string) => ({ reconcile: ({ status }: Context) => status({ by }) });
    await using first = await operate(signing("first"));
    await using second = await operate(signing("second"));
    await first.create("one");
    expect((await first.reached("one")).status).toMatchObject({ by: "first" });
    await first.stop();
    await second.create("one");
    expect((await second.reached("one")).status).toMatchObject({ by: "second" });
  });
});
