import { runHandler } from "@coxswain/runner-js/testing";
import { expect, test } from "vitest";
import site from "./site.ts";

test("a new title leaves the password alone", async () => {
  const first = await runHandler(site, { spec: { siteTitle: "Old" } });
  const second = await runHandler(site, { ...first, spec: { siteTitle: "New" } });

  expect(second.outcome.ok).toBe(true);
  expect(second.find("ConfigMap")?.data).toEqual({ TITLE: "New" });
  expect(second.find("Secret")?.data).toEqual(first.find("Secret")?.data);
});
