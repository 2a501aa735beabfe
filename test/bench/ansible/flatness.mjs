// Memory, open files and processes of the whole tree over many runs, each of a new resource that is deleted afterwards.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { coxswain, EXAMPLE, openArena } from "./arena.mjs";
import { usageOf } from "./process-tree.mjs";

const BATCH = 20;
const { values } = parseArgs({ options: { runs: { type: "string", default: "1000" } } });
const batches = Math.ceil(Number(values.runs) / BATCH);
if (!(batches >= 10)) throw new Error(`--runs takes a number from 200, not ${values.runs}`);

const arena = await openArena(EXAMPLE);
const samples = {};
try {
  const operator = await arena.start(coxswain());
  try {
    for (let batch = 1; batch <= batches; batch++) {
      await operator.converge(BATCH);
      if (batch % Math.floor(batches / 10) === 0) {
        await sleep(1000);
        const usage = Object.entries(usageOf(operator.pid)).map(([name, value]) => [name, Math.round(value)]);
        samples[`${batch * BATCH} runs`] = Object.fromEntries(usage);
        console.error(`${batch * BATCH} runs`);
      }
      await operator.clear();
    }
  } finally {
    await operator.stop();
  }
} finally {
  await arena.close();
}
console.table(samples);
