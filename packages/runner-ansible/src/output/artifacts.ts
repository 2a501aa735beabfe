import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, type Run } from "@coxswain/core";
import type { EventMarker } from "./event-marker.ts";
import type { JobEvent } from "./events.ts";

const MAX_BYTES = 32 * 1024 * 1024;
const BLOCK = 4096;
/** What ansible-runner itself puts into an event. A line that somebody prints may pass for one, with other fields. */
const OWN_FIELDS = /^(event|event_data|stdout|(parent_)?uuid|counter|(start|end)_line|runner_ident|pid|created)$/;

/** The artifacts of one run, in ansible-runner's layout and with Secrets masked. Losing them fails no run. */
export class Artifacts {
  /** What they take on disk. */
  bytes = 0;
  readonly #dir: string;
  readonly #run: Run;
  readonly #marker: EventMarker;
  #counter = 0;
  #stopped = false;

  constructor(dir: string, run: Run, marker: EventMarker) {
    this.#dir = dir;
    this.#run = run;
    this.#marker = marker;
    this.#attempt(() => mkdirSync(join(dir, "job_events"), { recursive: true, mode: 0o700 }));
  }

  add(event: JobEvent): void {
    if (this.#stopped) return;
    const stdout = this.#run.mask(this.#marker.markOutput(event));
    // The few lines that are no event of Ansible's have no name to be filed under.
    if (event.uuid) {
      const counter = ++this.#counter;
      const data = this.#run.maskDeep(this.#marker.markData(event));
      const name = `${counter}-${encodeURIComponent(event.uuid)}.json`;
      const others = Object.entries(event).filter(([key]) => !OWN_FIELDS.test(key));
      const masked = { ...event, ...this.#run.maskDeep(Object.fromEntries(others)), counter, stdout, event_data: data };
      this.#write(join("job_events", name), JSON.stringify(masked));
    }
    if (stdout) this.#print(stdout);
    if (this.bytes > MAX_BYTES) {
      this.#print(`[output past ${MAX_BYTES / 1024 / 1024} MiB is not kept]`);
      this.#stopped = true;
    }
  }

  finish(status: "successful" | "failed" | "canceled", code: number): void {
    this.#write("status", status);
    this.#write("rc", String(code));
  }

  #print(text: string): void {
    this.bytes += Buffer.byteLength(text);
    this.#attempt(() => appendFileSync(join(this.#dir, "stdout"), `${text}\n`, { mode: 0o600 }));
  }

  #write(name: string, text: string): void {
    this.bytes += Math.ceil(Buffer.byteLength(text) / BLOCK) * BLOCK;
    this.#attempt(() => writeFileSync(join(this.#dir, name), text, { mode: 0o600 }));
  }

  #attempt(write: () => void): void {
    try {
      write();
    } catch (error) {
      if (!this.#stopped) this.#run.log.warn(`Cannot keep this run's artifacts: ${messageOf(error)}`);
      this.#stopped = true;
    }
  }
}
