// Failover with the default Lease timing, and what sharding gains with runs that wait and do not compute.
import { join } from "node:path";
import { ControlPlane, until } from "@coxswain/core/testing";
import { withFleet } from "./fleet.mjs";

const TRIALS = 3;
const [RESOURCES, SHARDS, CONCURRENCY, WAIT] = [480, 12, 12, 1000];
// One Secret makes all resources due, so that the speed of creating them does not count.
const AT_ONCE = { startup: "ignore", triggers: [{ version: "v1", kind: "Secret" }] };

const plane = await ControlPlane.start({ binDir: join(import.meta.dirname, "../../../.tools/bin") });
try {
  const kind = await plane.defineKind({ kind: "Widget" });
  const measure = (what, watch, take) => {
    console.error(what);
    return withFleet(plane, kind, watch, take);
  };
  const failovers = {};
  for (const signal of ["SIGTERM", "SIGKILL"]) {
    const times = await measure(`failover after ${signal}`, {}, (fleet) => failover(fleet, signal));
    failovers[signal] = { fastest: Math.min(...times), slowest: Math.max(...times) };
  }
  console.log(`Seconds from the signal to the standby's first run, in ${TRIALS} trials`);
  console.table(failovers);

  const one = await measure("throughput of one replica", AT_ONCE, (fleet) => throughput(fleet, 1));
  const three = await measure("throughput of three replicas", AT_ONCE, (fleet) => throughput(fleet, 3));
  console.log(`Runs a second: ${RESOURCES} resources, ${SHARDS} shards, ${CONCURRENCY} runs of ${WAIT} ms at once`);
  const figures = Object.entries({ "one replica": one, "three replicas": three, ratio: three / one });
  console.table(Object.fromEntries(figures.map(([name, figure]) => [name, Number(figure.toPrecision(3))])));
} finally {
  await plane.stop();
}

async function failover({ start, ledger, apply, converged }, signal) {
  let leader = await start();
  await apply("probe", { value: 0 });
  const times = [];
  while (times.length < TRIALS) {
    await converged();
    const standby = await start();
    const signalledAt = Date.now();
    leader.child.kill(signal);
    const { at } = await until("the standby's first run", () => ledger.entries({ pid: standby.child.pid })[0]);
    times.push((at - signalledAt) / 1000);
    leader = standby;
  }
  return times;
}

async function throughput({ start, ledger, apply, converged, namespace }, count) {
  for (let index = 0; index < RESOURCES; index++) await apply(`item-${index}`, { value: 0, wait: WAIT });
  const flags = [`--shards=${SHARDS}`, `--max-concurrent-reconciles=${CONCURRENCY}`];
  const replicas = await Promise.all(Array.from({ length: count }, () => start(...flags)));
  const shares = () => Promise.all(replicas.map((replica) => replica.held()));
  await until("even shares", async () => (await shares()).every((share) => share === SHARDS / count));
  await plane.client.create({ apiVersion: "v1", kind: "Secret", metadata: { name: "go", namespace } });
  await until("all runs", () => ledger.entries({ ok: true }).length >= RESOURCES);
  await converged();
  if (ledger.overlaps().length > 0) throw new Error("runs of one resource overlapped");
  const entries = ledger.entries();
  return RESOURCES / ((entries.at(-1).at - entries[0].at) / 1000);
}
