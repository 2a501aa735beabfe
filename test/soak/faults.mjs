import { setTimeout as sleep } from "node:timers/promises";

/** The faults that the soak takes in turn. Each resolves when it is over. */
export function faultsOf({ plane, link, pid, random }) {
  async function storm(seconds, fault) {
    link.fault = fault;
    await sleep(seconds * 1000);
    link.fault = () => undefined;
  }
  const oneOf = (...faults) => faults[random(faults.length)];
  return Object.entries({
    "connections cut": () => link.cut(),
    "429 storm": () => storm(8, () => oneOf(429, 429, undefined)),
    "500 storm with lost answers": () => storm(8, () => oneOf(500, 503, "reset", "lose-answer", undefined)),
    "silent connections": () => link.silence({ all: true }),
    "frozen past the Lease": async () => {
      process.kill(pid, "SIGSTOP");
      await sleep(12_000);
      process.kill(pid, "SIGCONT");
    },
    "cut off past the Lease": () => storm(14, () => "reset"),
    "compaction and API server restart": async () => {
      await plane.compact();
      await plane.startApiServer();
    },
  });
}
