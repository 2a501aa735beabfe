import { readdirSync, readFileSync } from "node:fs";

/** How much each figure may rise from the second quarter to the last: by this share, plus this amount. */
const ALLOWANCE = {
  "operator MB": [0.1, 5],
  "heap MB": [0.1, 3],
  "all processes MB": [0.1, 10],
  "open files": [0.1, 5],
  "scratch files": [0.1, 10],
  processes: [0, 1],
};

/** What the operator and its descendants hold now. Linux only. */
export async function sample({ pid, scratchDir, metricsUrl }) {
  const metrics = await (await fetch(metricsUrl)).text();
  const family = familyOf(pid);
  const sum = (read) => family.reduce((total, member) => total + read(member), 0);
  return {
    "operator MB": megabytesOf(pid),
    "heap MB": Number(/^nodejs_heap_size_used_bytes (\S+)/m.exec(metrics)[1]) / 1e6,
    "all processes MB": sum(megabytesOf),
    "open files": sum((member) => entriesOf(`/proc/${member}/fd`).length),
    "scratch files": countFiles(scratchDir),
    processes: family.length,
  };
}

/** Compares lower quartiles, since a leak raises the floor, while runs and garbage raise only the peaks. */
export function trends(samples) {
  const rows = Object.entries(ALLOWANCE).map(([figure, [share, amount]]) => {
    const [first, second, third, last] = [0, 1, 2, 3].map((quarter) => {
      const part = samples.slice((samples.length * quarter) / 4, (samples.length * (quarter + 1)) / 4);
      return Math.round(part.map((each) => each[figure]).sort((a, b) => a - b)[part.length >> 2]);
    });
    return [figure, { first, second, third, last, flat: last <= second * (1 + share) + amount }];
  });
  return Object.fromEntries(rows);
}

function familyOf(pid) {
  const children = entriesOf(`/proc/${pid}/task`).flatMap(
    ({ name }) => textOf(`/proc/${pid}/task/${name}/children`).match(/\d+/g) ?? [],
  );
  return [pid, ...children.flatMap(familyOf)];
}

/** Pages that forks share count once. */
function megabytesOf(pid) {
  return (Number(/^Pss:\s*(\d+)/m.exec(textOf(`/proc/${pid}/smaps_rollup`))?.[1] ?? 0) * 1024) / 1e6;
}

function countFiles(dir) {
  return entriesOf(dir).reduce((n, entry) => n + 1 + (entry.isDirectory() ? countFiles(`${dir}/${entry.name}`) : 0), 0);
}

const entriesOf = (dir) => unlessGone(() => readdirSync(dir, { withFileTypes: true }), []);
const textOf = (file) => unlessGone(() => readFileSync(file, "utf8"), "");

function unlessGone(read, otherwise) {
  try {
    return read();
  } catch {
    return otherwise;
  }
}
