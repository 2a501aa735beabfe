// Runs every check and every test, also after one fails, and ends with the counts. Arguments go to turbo.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
// Turbo keys its cache by this, since npm puts Node's version in it.
if (!process.env.npm_config_user_agent) process.env.npm_config_user_agent = `node/${process.version}`;

const CHECKS = ["build", "lint", "lint:python", "lint:workflows", "typecheck", "layers", "api:comments", "api:check"];
const TESTS = ["test:python", "test:types", "test:unit", "test:e2e"];
// Each task of TESTS leaves a JUnit report here, or turbo restores it from the cache.
const REPORTS = ".reports";
const SUMMARIES = ".turbo/runs";

const total = { passed: 0, failed: 0, skipped: 0 };
const broken = new Set();
const run = (program, ...args) => spawnSync(program, args, { stdio: ["ignore", 1, 1] }).status === 0;

/** Adds the tests of a task to the total, and returns how many of them failed. */
function countTests(task) {
  const report = `${REPORTS}/${task.replace("test:", "")}.xml`;
  if (!TESTS.includes(task) || !existsSync(report)) return 0;
  const before = total.failed;
  for (const text of readFileSync(report, "utf8").split("<testcase ").slice(1)) {
    total[/<(failure|error)\b/.test(text) ? "failed" : /<skipped\b/.test(text) ? "skipped" : "passed"]++;
  }
  return total.failed - before;
}

/** A failure without a failed test counts as one. */
function noteFailure(name, failedTests = 0) {
  if (failedTests === 0 && !broken.has(name)) total.failed++;
  broken.add(name);
}

function runTasks(names, ...flags) {
  rmSync(SUMMARIES, { recursive: true, force: true });
  const always = ["--continue=dependencies-successful", "--summarize", "--ui=stream", "--log-order=stream"];
  const succeeded = run("node_modules/.bin/turbo", "run", ...names, ...always, ...flags, ...process.argv.slice(2));
  const [summary] = existsSync(SUMMARIES) ? readdirSync(SUMMARIES) : [];
  const tasks = summary ? JSON.parse(readFileSync(`${SUMMARIES}/${summary}`, "utf8")).tasks : [];
  for (const { task, taskId, execution } of tasks) {
    const failedTests = countTests(task);
    if (execution?.exitCode) noteFailure(taskId.replace("//#", "npm run "), failedTests);
  }
  if (!succeeded && broken.size === 0) noteFailure(`turbo run ${names.join(" ")}`);
}

rmSync(REPORTS, { recursive: true, force: true });
if (run(process.execPath, "scripts/setup.mjs")) {
  runTasks(CHECKS, "--concurrency=100%", "--output-logs=errors-only");
  // One after the other, since each uses every core.
  runTasks(TESTS, "--concurrency=1", "--output-logs=new-only", "--log-prefix=none");
} else {
  noteFailure("npm run setup");
}

for (const name of broken) console.log(`\nFailed: ${name}`);
console.log(`\n${total.passed} passed, ${total.failed} failed, ${total.skipped} skipped`);
process.exitCode = total.failed ? 1 : 0;
