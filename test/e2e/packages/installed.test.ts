import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { execa } from "execa";
import { afterAll, describe, expect, test } from "vitest";
import { cluster, freshKind, sandbox } from "../support/cluster.ts";

const repository = resolve(import.meta.dirname, "../../..");
const root = mkdtempSync(join(tmpdir(), "coxswain-installed-"));
afterAll(() => rmSync(root, { recursive: true }));

// npm tells its scripts about the workspace, and a nested npm would take that for its own.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache)$)/.test(name)),
);
const inFolder = (cwd: string) => execa({ cwd, env, extendEnv: false, all: true });

const { stdout } = await inFolder(repository)`npm pack --workspaces --json --pack-destination ${root}`;
const packed: { name: string; filename: string }[] = Object.values(JSON.parse(stdout));
const tarballs = Object.fromEntries(packed.map(({ name, filename }) => [name, join(root, filename)]));
const specOf = (name: string) => `file:${tarballs[name]}`;
const LIBRARIES = Object.keys(tarballs).filter((name) => name !== "coxswain");

const first = await freshKind({ kind: "Role" });
const kinds = [
  first,
  ...(await Promise.all(["Handler", "Plugin"].map((kind) => freshKind({ kind, group: first.group })))),
];

/** An empty project. Our packages come from their tarballs, also where one depends on another. */
async function install(dependencies: Record<string, string>): Promise<string> {
  const dir = mkdtempSync(join(root, "project-"));
  const overrides = Object.fromEntries(LIBRARIES.map((name) => [name, specOf(name)]));
  writeFileSync(join(dir, "package.json"), JSON.stringify({ type: "module", dependencies, overrides }));
  await inFolder(dir)`npm install --prefer-offline --no-audit --no-fund`;
  return dir;
}

/** A repository of its own, so that work which is not committed yet is tested too. */
async function copyOfRepository(): Promise<string> {
  const copy = mkdtempSync(join(root, "repository-"));
  const { stdout: files } = await inFolder(repository)`git ls-files -z --cached --others --exclude-standard`;
  for (const file of files.split("\0").filter((file) => file && existsSync(join(repository, file)))) {
    cpSync(join(repository, file), join(copy, file));
  }
  await inFolder(copy)`git init`;
  await inFolder(copy)`git add --all`;
  await inFolder(copy)`git -c user.name=test -c user.email=test@example.com commit --no-gpg-sign --message copy`;
  return copy;
}

async function expectToReconcile(cwd: string, [program, ...args]: string[], PATH = env.PATH) {
  cpSync(join(import.meta.dirname, "fixtures"), cwd, { recursive: true });
  const boxes = await Promise.all(kinds.map((kind) => sandbox(kind)));
  const settings = {
    PATH,
    KUBECONFIG: cluster.kubeconfig,
    GROUP: first.group,
    WATCH_NAMESPACE: boxes.map((box) => box.namespace).join(),
  };
  const operator = execa(program, args, { cwd, env: settings, all: true, reject: false });
  const authors = boxes.map(async (box) => {
    await box.create("one");
    await box.reached("one");
    return (await box.read("ConfigMap", "one"))?.data;
  });
  const outcome = Promise.race([Promise.all(authors), operator.then(({ all }) => all)]);
  expect(await outcome.finally(() => operator.kill())).toEqual([{ by: "role" }, { by: "handler" }, { by: "plugin" }]);
  expect(await operator).toMatchObject({ exitCode: 0 });
}

const RUN = [
  "node_modules/.bin/coxswain",
  "run",
  "--metrics-bind-address=0",
  "--health-probe-bind-address=0",
  "--proxy-port=0",
  "--ansible-metrics-port=0",
];

describe.concurrent("the packages", { timeout: 800_000 }, () => {
  test.each(Object.keys(tarballs))("%s passes publint, and has a README and a licence", async (name) => {
    await inFolder(repository)`node_modules/.bin/publint run --strict ${tarballs[name]}`;
    const { stdout: files } = await execa`tar -tzf ${tarballs[name]}`;
    expect(files.split("\n")).toEqual(expect.arrayContaining(["package/README.md", "package/LICENSE"]));
  });

  test("each library installs alone, loads, and has types that pass attw and tsc", async () => {
    const uses = LIBRARIES.map(async (name) => {
      const dir = await install({ [name]: specOf(name) });
      const { exports } = JSON.parse(readFileSync(join(dir, "node_modules", name, "package.json"), "utf8"));
      const entries = Object.keys(exports).filter((path) => exports[path].types);
      const code = entries.map((path, index) => `export * as entry${index} from "${name}${path.slice(1)}";`).join("");
      await inFolder(dir)`node --input-type=module --eval ${code}`;
      const flags = ["--profile=esm-only", "--no-definitely-typed", "--entrypoints", ...entries];
      await inFolder(repository)`node_modules/.bin/attw ${tarballs[name]} ${flags}`;
      writeFileSync(join(dir, "use.ts"), code);
      return join(dir, "use.ts");
    });
    // One compiler for all, since most of its time goes to Node's types. Each file still sees only its own project.
    const flags = "--strict --noEmit --module nodenext --lib es2023 --types node --skipDefaultLibCheck".split(" ");
    await inFolder(repository)`node_modules/.bin/tsc ${await Promise.all(uses)} ${flags}`;
  });

  test("the changesets give all of them one version", async () => {
    const copy = await copyOfRepository();
    await inFolder(copy)`${repository}/node_modules/.bin/changeset version`;
    const { stdout: versions } = await inFolder(copy)`npm pkg get version --workspaces --json`;
    const all = Object.values(JSON.parse(versions));
    expect(all).toEqual(Object.keys(tarballs).map(() => all[0]));
  });

  test("the libraries reconcile with a role, a handler and a plugin", async () => {
    const dir = await install(Object.fromEntries(LIBRARIES.map((name) => [name, specOf(name)])));
    await expectToReconcile(dir, ["node", "library.js"]);
  });

  test("so does coxswain from its tarball, on Node 24", async () => {
    const node24 = join(repository, ".tools/node-24/bin");
    expect((await execa`${node24}/node --version`).stdout).toMatch(/^v24\./);
    await expectToReconcile(await install({ coxswain: specOf("coxswain") }), RUN, node24 + delimiter + env.PATH);
  });

  test("and coxswain from a git URL", async () => {
    await expectToReconcile(await install({ coxswain: `git+file://${await copyOfRepository()}` }), RUN);
  });
});
