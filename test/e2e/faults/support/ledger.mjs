import { appendFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** A watch's keys for the handler that keeps the ledger. */
export const LEDGER_WATCH = {
  handler: fileURLToPath(new URL("handler.mjs", import.meta.url)),
  // A thread is ended when a cancelled run is slow to return, and the run could then not note its end.
  options: { isolate: false },
  finalizer: { name: "test.example.com/ledger" },
  retry: { initial: "100ms", max: "2s" },
};

/** The runs of all replicas. They append to one file, so its order is that of time and no clock is trusted. */
export class Ledger {
  #read = [];

  constructor(file) {
    this.file = file;
    writeFileSync(file, "");
  }

  /** The entries that have all the given fields. */
  entries(fields = {}) {
    const lines = readFileSync(this.file, "utf8").split("\n").slice(this.#read.length, -1);
    for (const line of lines) this.#read.push(JSON.parse(line));
    const wanted = Object.entries(fields);
    return this.#read.filter((entry) => wanted.every(([key, to]) => entry[key] === to));
  }

  /** Call once a process can run nothing more. */
  died(pid) {
    appendFileSync(this.file, `${JSON.stringify({ event: "died", pid })}\n`);
  }

  /** Keeps the runs of a resource from going on, until the result is called. */
  hold(name) {
    const file = `${this.file}.hold.${name}`;
    writeFileSync(file, "");
    return () => rmSync(file);
  }

  /** The runs that began while another of the same resource was under way. */
  overlaps() {
    const running = new Map();
    return this.entries().filter(({ event, name, pid }) => {
      if (event === "died") for (const [other, owner] of running) if (owner === pid) running.delete(other);
      if (event === "end" && running.get(name) === pid) running.delete(name);
      if (event !== "start") return false;
      const overlaps = running.has(name);
      running.set(name, pid);
      return overlaps;
    });
  }

  /** The names of the resources that had a run, are not among `existing`, and were never finalized. */
  unfinalized(existing) {
    const settled = new Set(existing.map(({ metadata }) => metadata.uid));
    for (const { uid } of this.entries({ finalizing: true, ok: true })) settled.add(uid);
    const skipped = this.entries({ event: "start" }).filter(({ uid }) => !settled.has(uid));
    return [...new Set(skipped.map(({ name }) => name))];
  }
}

/** The names of the resources whose ConfigMap or conditions lag behind their spec, or that wait to be finalized. */
export async function lagging(client, { apiVersion, kind, namespace }) {
  const resources = await client.list({ apiVersion, kind, namespace });
  const maps = await client.list({ apiVersion: "v1", kind: "ConfigMap", namespace });
  const values = new Map(maps.map(({ metadata, data }) => [metadata.name, data?.value]));
  const isDone = ({ metadata: { name, generation, deletionTimestamp }, spec, status }) => {
    const [successful, running] = ["Successful", "Running"].map((t) => status?.conditions?.find((c) => c.type === t));
    const succeeded = successful?.status === "True" && successful.observedGeneration === generation;
    return succeeded && running?.reason !== "Running" && !deletionTimestamp && values.get(name) === String(spec.value);
  };
  return resources.filter((resource) => !isDone(resource)).map(({ metadata }) => metadata.name);
}
