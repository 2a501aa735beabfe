import { resolveWatches } from "@coxswain/watches";
import { expect, test } from "vitest";
import { formatSortedJson } from "../src/input/sorted-json.ts";
import { buildVariables } from "../src/input/variables.ts";

const unsafe = (text) => ({ __ansible_unsafe: text });

function variables({ spec, metadata = { name: "shop", namespace: "default" }, finalizing = false, ...input }) {
  const entry = { group: "my-shop.example.com", version: "v1", kind: "Store", playbook: import.meta.filename };
  const [watch] = resolveWatches([{ ...entry, ...input }]);
  const run = { object: { metadata, spec }, reasons: [{ type: "created" }], finalizing };
  const { variables: all, warnings } = buildVariables(run, watch, watch.runner.options);
  return { all, warnings };
}

test("gives the spec in snake case, and the object and its spec as they are", () => {
  const spec = { siteURL: { innerKey: 2n ** 60n } };
  expect(variables({ spec, markUnsafe: false }).all).toEqual({
    site_url: { inner_key: 2n ** 60n },
    ansible_operator_meta: { name: "shop", namespace: "default" },
    coxswain_reasons: [{ type: unsafe("created") }],
    _my_shop_example_com_store: { metadata: { name: "shop", namespace: "default" }, spec },
    _my_shop_example_com_store_spec: spec,
  });
});

test("keeps the spec's keys without snakeCaseParameters", () => {
  expect(variables({ spec: { siteURL: 1 }, snakeCaseParameters: false }).all.siteURL).toBe(1);
});

test("names a core kind, and makes up for a missing spec and namespace", () => {
  expect(variables({ group: "", kind: "Namespace", metadata: { name: "a" } }).all).toMatchObject({
    ansible_operator_meta: { name: "a", namespace: "" },
    __namespace: { spec: {} },
    __namespace_spec: {},
  });
});

test("lets the watch's vars win over the spec, and the finalizer's over both", () => {
  const input = { spec: { a: 1, b: 1, c: 1 }, vars: { b: 2, c: 2 }, finalizer: { name: "x.io/f", vars: { c: 3 } } };
  expect(variables(input).all).toMatchObject({ a: 1, b: 2, c: 2 });
  expect(variables({ ...input, finalizing: true }).all).toMatchObject({ a: 1, b: 2, c: 3 });
});

test("marks strings from the cluster, and leaves the watch's own to be templates", () => {
  const { all } = variables({ spec: { list: ["{{ x }}"] }, metadata: { name: "{{ y }}" }, vars: { own: "{{ z }}" } });
  expect(all).toMatchObject({
    list: [unsafe("{{ x }}")],
    own: "{{ z }}",
    ansible_operator_meta: { name: unsafe("{{ y }}") },
    _my_shop_example_com_store: { metadata: { name: unsafe("{{ y }}") } },
    _my_shop_example_com_store_spec: { list: [unsafe("{{ x }}")] },
  });
});

test("leaves out keys that would steer Ansible, in any spelling, with one warning", () => {
  const spec = { ansibleConnection: "ssh", "ansible-become": true, nested: { __ansible_vault: "x", ansible_ok: 1 } };
  const { all, warnings } = variables({ spec });
  expect(Object.keys(all).filter((key) => key.startsWith("ansible_"))).toEqual(["ansible_operator_meta"]);
  expect(all.nested).toEqual({ ansible_ok: 1 });
  expect(warnings).toMatchObject([{ keys: ["ansible_connection", "ansible_become", "__ansible_vault"] }]);
  expect(variables({ spec, markUnsafe: false }).all.ansible_connection).toBe("ssh");
});

test("names the keys that collide in snake case, and those whose Jinja stays text", () => {
  const spec = { diskSize: 1, disk_size: 2, pods: [{ "a-b": "{% if %}", a_b: "}} {{" }], url: "{{ host }}" };
  expect(variables({ spec }).all.disk_size).toBe(2);
  expect(variables({ spec }).warnings).toEqual([
    { message: expect.stringContaining("markUnsafe: false"), keys: ["spec.pods[0].a-b", "spec.url"] },
    { message: expect.stringContaining("snake case"), keys: ["spec: diskSize, disk_size", "spec.pods[0]: a-b, a_b"] },
  ]);
  expect(variables({ spec, markUnsafe: false, snakeCaseParameters: false }).warnings).toEqual([]);
});

test("writes the keys of every map in Go's order", () => {
  const value = { b: [{ 80: 2n ** 60n, 443: null }], "😀": 1.5, "\uff21": "", a_: true, aB: undefined, a: [], Z: {} };
  expect(formatSortedJson(value)).toBe(
    '{"Z":{},"a":[],"a_":true,"b":[{"443":null,"80":1152921504606846976}],"\uff21":"","😀":1.5}',
  );
});

test("writes a date as JSON does", () => {
  expect(formatSortedJson({ at: new Date(0) })).toBe('{"at":"1970-01-01T00:00:00.000Z"}');
});
