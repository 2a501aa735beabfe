// Runs every check and every test, also after one fails, and ends with the counts. Arguments go to vitest.
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
process.env.PATH = [join(process.cwd(), ".tools/bin"), join(process.cwd(), "node_modules/.bin"), process.env.PATH].join(
  delimiter,
);
const report = join(mkdtempSync(join(tmpdir(), "coxswain-test-")), "junit.xml");
const total = { passed: 0, failed: 0 };
const broken = [];

/** Adds the tests in the report that the command writes, if any. A failure without a failed test counts as one. */
function step(command, ...args) {
  console.log(`\n> ${command}`);
  const [program, ...words] = command.split(" ");
  const { status, signal, error } = spawnSync(program, [...words, ...args], { stdio: ["ignore", 1, 1] });
  if (error) console.log(error.message);
  const cases = existsSync(report) ? readFileSync(report, "utf8").split("<testcase ").slice(1) : [];
  rmSync(report, { force: true });
  const failed = cases.filter((text) => /<(failure|error)\b/.test(text)).length;
  total.passed += cases.filter((text) => !/<(failure|error|skipped)\b/.test(text)).length;
  total.failed += failed || Number(status !== 0);
  if (status !== 0) broken.push(signal ? `${command} (${signal})` : command);
  return status === 0;
}

if (step("node scripts/setup.mjs") && step("npm run --silent build")) {
  step("biome check --error-on-warnings");
  step("tsc");
  step("node scripts/public-api.mjs --check");
  step("actionlint");
  step("ruff check");
  step("ruff format --check");
  step("mypy");
  step("pytest -q", `--junitxml=${report}`);
  step(
    "vitest run",
    "--reporter=default",
    "--reporter=junit",
    `--outputFile.junit=${report}`,
    ...process.argv.slice(2),
  );
}

rmSync(join(report, ".."), { recursive: true });
for (const command of broken) console.log(`\nFailed: ${command}`);
console.log(`\n${total.passed} passed, ${total.failed} failed`);
process.exitCode = total.failed ? 1 : 0;
