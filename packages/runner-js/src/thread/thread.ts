import { Worker } from "node:worker_threads";
import type { Logger } from "@coxswain/core";
import { type Effects, failed, type Invocation, type Result, type Traits } from "../invoke/invocation.ts";
import { ABANDONED, type Patience, unlessAbandoned } from "../invoke/patience.ts";
import { dataOf, type FromThread, type ToThread } from "./messages.ts";
import { close, createTurnstile } from "./turnstile.ts";

export interface ThreadOptions {
  file: string;
  env: Record<string, string | undefined>;
  log: Logger;
  patience: Patience;
}

// V8 would otherwise take 48 MB for each thread's short-lived objects.
const resourceLimits = { maxYoungGenerationSizeMb: 3 };

/** One worker thread with a handler in it, and the runs that it serves. */
export class Thread {
  /** Rejects when the handler cannot be loaded. */
  readonly loaded: Promise<Traits>;
  readonly ended: Promise<unknown>;
  /** A retired thread gets no more runs, and ends after its last. */
  isRetired = false;
  readonly #worker: Worker;
  readonly #runs = new Map<number, { effects: Effects; settle(result: Result | "unbegun"): void }>();
  readonly #outbox: ToThread[] = [];
  readonly #turnstile = createTurnstile();
  #lastRun = 0;
  #wasBlocked = false;
  #unansweredPings = 0;
  #causeOfEnd?: string;

  constructor(private readonly options: ThreadOptions) {
    const { file, env } = options;
    // A bundle that holds this package needs `handler-thread.js` beside it.
    const worker = new Worker(new URL("./handler-thread.js", import.meta.url), {
      workerData: { file, turnstile: this.#turnstile },
      env,
      resourceLimits,
    });
    this.#worker = worker;
    this.ended = new Promise((resolve) => worker.once("exit", resolve));
    worker.on("error", (error) => this.end(`the handler's thread failed: ${dataOf(error).message}`));
    worker.on("exit", (code) => this.end(`the handler ended its thread, with code ${code}`));
    worker.on("message", (message: FromThread) => this.#receive(message));
    this.loaded = new Promise((resolve, reject) => {
      worker.on("message", (message: FromThread) => {
        if (message.type === "loaded") resolve(message.traits);
        if (message.type === "unloadable") reject(new Error(message.message));
      });
      worker.once("exit", () => reject(new Error(`${file} failed to load: ${this.#causeOfEnd}`)));
    });
    const limit = setTimeout(
      () => this.end(`it took over ${options.patience.blocked / 1000} s`),
      Math.max(options.patience.blocked, 30_000),
    );
    this.loaded
      .then(
        () => this.#monitor(),
        (error) => this.end(error.message),
      )
      .finally(() => clearTimeout(limit));
  }

  async execute(invocation: Invocation, effects: Effects, signal: AbortSignal): Promise<Result | "unbegun"> {
    const run = ++this.#lastRun;
    const work = new Promise<Result | "unbegun">((settle) => this.#runs.set(run, { effects, settle }));
    const cancel = () => this.#send({ type: "cancel", run, error: dataOf(signal.reason) });
    signal.addEventListener("abort", cancel, { once: true });
    this.#send({ type: "run", run, invocation });
    const result = await unlessAbandoned(work, signal, this.options.patience.cancelled);
    signal.removeEventListener("abort", cancel);
    this.#runs.delete(run);
    // Ending the thread is the only way to end a handler that ignores its signal.
    if (!result || this.isRetired) this.#retire();
    return result ?? failed(ABANDONED);
  }

  end(cause: string): void {
    this.isRetired = true;
    this.#causeOfEnd ??= cause;
    for (const { settle } of this.#runs.values()) settle(failed(this.#causeOfEnd));
    void this.#worker.terminate();
  }

  #retire(): void {
    this.isRetired = true;
    if (this.#runs.size === 0) this.end("the thread was replaced");
  }

  /** Counts pings, not time, so that a pause of the whole process is not held against the handler. */
  #monitor(): void {
    const { log, patience } = this.options;
    const period = patience.lagging / 3;
    const timer = setInterval(() => {
      const blocked = this.#unansweredPings++ * period;
      this.#send({ type: "ping" });
      if (blocked >= patience.blocked) this.end(`a handler blocked its thread for ${patience.blocked / 1000} s`);
      if (blocked < patience.lagging || this.#wasBlocked) return;
      this.#wasBlocked = true;
      log.warn(`the handler has blocked its thread for ${patience.lagging / 1000} s; further runs get a new thread`);
      const lastBegun = close(this.#turnstile);
      for (const [run, { settle }] of this.#runs) if (run > lastBegun) settle("unbegun");
      this.#retire();
    }, period);
    void this.ended.then(() => clearInterval(timer));
  }

  #receive(message: FromThread): void {
    this.#unansweredPings = 0;
    if (message.type === "result") this.#runs.get(message.run)?.settle(message.result);
    else if (message.type === "request") void this.#answer(message);
    else if (message.type === "stray")
      this.options.log.error(`the handler left an error unhandled: ${message.message}`);
    else if (message.type === "notice") {
      const effects = this.#runs.get(message.run)?.effects;
      try {
        if (effects) Reflect.apply(effects[message.effect], effects, message.args);
      } catch (error) {
        this.options.log.error(`the handler called ${message.effect} wrongly: ${dataOf(error).message}`);
      }
    }
  }

  async #answer({ run, request, effect, args }: Extract<FromThread, { type: "request" }>): Promise<void> {
    try {
      const effects = this.#runs.get(run)?.effects;
      if (!effects) throw new Error(`${effect} was called after the run had ended`);
      this.#send({ type: "response", request, value: await Reflect.apply(effects[effect], effects, args) });
    } catch (error) {
      this.#send({ type: "response", request, error: dataOf(error) });
    }
  }

  /** Waking the thread costs more than a message does, so those of one turn of the event loop go together. */
  #send(message: ToThread): void {
    if (this.#outbox.push(message) === 1) setImmediate(() => this.#worker.postMessage(this.#outbox.splice(0)));
  }
}
