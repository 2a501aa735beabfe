import type { Worker } from "node:worker_threads";
import { messageOf } from "@coxswain/core/objects";
import type { ToThread } from "./messages.ts";

/** Sends messages to a thread. Waking it costs more than a message does, so those of one turn go together. */
export class Outbox {
  readonly #waiting: ToThread[] = [];

  constructor(
    private readonly worker: Worker,
    /** Called for a message that cannot be copied, such as an object that is nested thousands deep. */
    private readonly onRefused: (message: ToThread, cause: string) => void,
  ) {}

  send(message: ToThread): void {
    if (this.#waiting.push(message) === 1) setImmediate(() => this.#post(this.#waiting.splice(0)));
  }

  #post(batch: ToThread[]): void {
    try {
      this.worker.postMessage(batch);
    } catch (error) {
      const cause = error instanceof RangeError ? "it is nested too deeply" : messageOf(error);
      if (batch.length === 1) this.onRefused(batch[0] as ToThread, cause);
      else for (const message of batch) this.#post([message]);
    }
  }
}
