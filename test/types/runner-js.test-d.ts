import { type Context, defineHandler } from "@coxswain/runner-js";
import { expectTypeOf, test } from "vitest";
import { z } from "zod";

declare module "@coxswain/runner-js" {
  interface Kinds {
    "shop.example.com/v1 Store": { spec: { size: number } };
  }
}
declare const context: Context;

test("a handler's spec is the output of its schema, and may be missing when it finalizes", () => {
  defineHandler({
    spec: z.object({ size: z.number().default(1) }),
    reconcile: ({ spec }) => expectTypeOf(spec).toEqualTypeOf<{ size: number }>(),
    finalize: ({ spec }) => expectTypeOf(spec).toEqualTypeOf<{ size: number } | undefined>(),
  });
});

test("without a schema, the spec's fields are unknown", () => {
  defineHandler({ reconcile: ({ spec }) => expectTypeOf(spec).toEqualTypeOf<Record<string, unknown>>() });
  // @ts-expect-error: no reconcile
  defineHandler({ prune: true });
});

test("the fields of a built-in kind are checked", () => {
  context.apply({ apiVersion: "v1", kind: "ConfigMap", data: { size: "1" } });
  // @ts-expect-error: a ConfigMap holds text
  context.apply({ apiVersion: "v1", kind: "ConfigMap", data: { size: 1 } });
  // @ts-expect-error: a misspelt field
  context.apply({ apiVersion: "v1", kind: "ConfigMap", dataa: {} });
});

test("what is read has its kind's fields as they are in JSON", async () => {
  const pod = await context.get({ apiVersion: "v1", kind: "Pod", name: "a" });
  expectTypeOf(pod).toBeNullable();
  expectTypeOf(pod?.status?.startTime).toEqualTypeOf<string | undefined>();
  const [deployment] = await context.list({ apiVersion: "apps/v1", kind: "Deployment" });
  expectTypeOf(deployment?.spec?.replicas).toEqualTypeOf<number | undefined>();
});

test("a declared kind is typed, and any other is unchecked", async () => {
  const store = await context.get({ apiVersion: "shop.example.com/v1", kind: "Store", name: "a" });
  expectTypeOf(store?.spec.size).toEqualTypeOf<number | undefined>();
  const other = await context.get({ apiVersion: "shop.example.com/v1", kind: "Other", name: "a" });
  expectTypeOf(other?.spec).toBeUnknown();
});
