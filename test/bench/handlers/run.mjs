// Handlers beside a bare client and kopf, on Notes that each apply one ConfigMap and set a status.
import { parseArgs } from "node:util";
import { contenders } from "./contenders.mjs";
import { manyWatches } from "./many-watches.mjs";
import { convergence, latency } from "./measures.mjs";

const { values } = parseArgs({
  options: {
    count: { type: "string", default: "10000" },
    only: { type: "string", default: Object.keys(contenders).join() },
    measure: { type: "string", default: "convergence,growth,latency,watches" },
  },
});
const count = Number(values.count);
const names = values.only.split(",");
const unknown = names.find((name) => !(name in contenders));
if (unknown) throw new Error(`--only takes ${Object.keys(contenders).join(", ")}, not ${unknown}`);
if (!Number.isInteger(count) || count < 10)
  throw new Error(`--count takes a whole number from 10, not ${values.count}`);

async function table(measure, title, rows, take) {
  if (!values.measure.includes(measure) || rows.length === 0) return;
  const results = {};
  for (const name of rows) {
    console.error(`${measure}: ${name}`);
    const figures = Object.entries(await take(name));
    results[name] = Object.fromEntries(figures.map(([key, figure]) => [key, Number(figure.toPrecision(3))]));
  }
  console.log(title);
  console.table(results);
}

const operators = names.filter((name) => name === "coxswain" || name === "kopf");
const tenth = Math.round(count / 10);
await table("convergence", `${count} resources`, names, (name) => convergence(name, count));
await table(
  "growth",
  `${tenth} resources`,
  names.filter((name) => name === "coxswain"),
  (name) => convergence(name, tenth),
);
await table("latency", "Milliseconds from a change to its handler", operators, latency);
await table(
  "watches",
  "20 watches that own Secrets",
  names.filter((name) => name === "coxswain"),
  () => manyWatches(20),
);
