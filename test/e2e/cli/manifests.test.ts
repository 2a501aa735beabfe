import { parseJson, parseManifests } from "@coxswain/core";
import { execa } from "execa";
import fc from "fast-check";
import { expect, test } from "vitest";
import { client, cluster, sandbox } from "../support/cluster.ts";
import { coxswain, project } from "../support/operator.ts";

const box = await sandbox();
const manifest = (spec: string) =>
  `apiVersion: ${box.apiVersion}\nkind: ${box.kind}\nmetadata: { generateName: a, namespace: ${box.namespace} }\nspec:\n${spec}\n`;
const kubectlCreate = (input: string) =>
  execa("kubectl", ["--kubeconfig", cluster.kubeconfig, "create", "-f-", "-ojson"], { input, reject: false });

const SCALARS =
  `. ._ ._5 .5_0 .5__0 .5_ .5e1_0 e3 E5 1_e3 _1 +_1 1_000 0x_1 0X1f -0x1F 0o17 0644 08 09.5 0b101 0b-1 -0b11
  1e400 -0 -0.0 1.0 1. 1e3 1e17 1e21 1.2.3 9007199254740993 9007199254740993.0 9223372036854775807 9223372036854775808
  18446744073709551616 -9223372036854775809 0xFFFFFFFFFFFFFFFF +0xFFFFFFFFFFFFFFFF 0x1FFFFFFFFFFFFFFFF
  0777777777777777777777777777 2024-01-02 2024-01-02T03:04:05Z 12:30 190:20:30.15 << = y N yes yEs on OFF tRue ~ null nULL
  .Nan +.nan $HOME \${HOME} '1' "on"`.split(/\s+/);
const TAGGED = ["!!binary aGk=", "!!float 1", "!!str 1", "!own 1", "! 1", '!!int "1"', "!!timestamp 2024-01-02"];
const numberLike = fc.string({ unit: fc.constantFrom(..."0017_.+-exob"), minLength: 2, maxLength: 6 });
const values = [...SCALARS, ...TAGGED, ...fc.sample(numberLike, { seed: 7, numRuns: 3000 })];

test.each([
  ["scalars", values.map((text) => `  - written: ${JSON.stringify(text)}\n    value: ${text}`).join("\n")],
  ["keys", "  y: 1\n  1.50: 2\n  0x10: 3\n  1e3: 4\n  2024-01-02: 5\n  e3: 6"],
  ["merge keys", "  a: 1\n  <<: [{ a: 2, b: 2, c: 2 }, { c: 4 }]\n  b: 3"],
  ["tagged collections", "  a: !!set { x, z }\n  b: !!omap [x: 1]"],
])("%s are stored as kubectl stores them", async (_, spec) => {
  const { stdout, stderr } = await kubectlCreate(manifest(spec));
  expect(stderr).toBe("");
  const ours = await client.create(parseManifests(manifest(spec))[0]);
  expect(ours.spec).toEqual(parseJson(stdout).spec);
});

test.each(["a: .inf", "a: -.INF", "a: .nan", "a: !!int x", "a: !!bool 1", "~: 1"])(
  "%s is refused, as by kubectl",
  async (line) => {
    expect((await kubectlCreate(manifest(`  ${line}`))).stderr).toContain("converting YAML to JSON");
    expect(() => parseManifests(manifest(`  ${line}`), "a.yaml")).toThrow(/^a\.yaml:5:/);
  },
);

test("plan reads a sample, and YAML that a run sends, in that way", async () => {
  const body = "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\nflag: yes\nmode: 0644";
  const cwd = project({
    "watches.yaml": [{ ...box.gvk, runner: "./runner.ts" }],
    "a.yaml": manifest("  dot: .\n  e3: e3"),
    "runner.ts": `export default { contract: 1, options: { "~standard": { validate: (value) => ({ value }) } }, create: () => ({ async run({ client, object }) {
      const name = object.metadata.namespace + "-new";
      await client.create({ apiVersion: "v1", kind: "Namespace", metadata: { name, annotations: object.spec } });
      const headers = { "content-type": "application/yaml" };
      await client.request({ method: "POST", path: "/api/v1/namespaces/" + name + "/configmaps", headers, body: ${JSON.stringify(body)} });
      return { ok: true };
    } }) };`,
  });
  const { stdout, stderr } = await coxswain(["plan", "a.yaml"], { cwd });
  expect(stdout, stderr).toMatch(/dot: "?\."?\n.* e3: "?e3"?\n.* flag: true\n.* mode: 420\n/s);
});
