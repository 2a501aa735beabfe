import { type Executor, failed } from "../invoke/invocation.ts";
import { unlessAbandoned } from "../invoke/patience.ts";
import { Thread, type ThreadOptions } from "./thread.ts";

/** Runs a handler in a thread of its own, and in a new one when that ends or stops answering. */
export async function threadExecutor(options: ThreadOptions): Promise<Executor> {
  const threads = new Set<Thread>();
  let starting: Promise<unknown> | undefined;
  let current: Thread;

  function start(): Thread {
    const thread = new Thread(options);
    threads.add(thread);
    void thread.ended.then(() => threads.delete(thread));
    return thread;
  }

  current = start();
  return {
    traits: await current.loaded,
    async execute(invocation, effects, signal) {
      while (!signal.aborted) {
        if (current.isRetired && !starting) {
          current = start();
          starting = current.loaded.finally(() => {
            starting = undefined;
          });
        }
        if (starting) {
          await unlessAbandoned(starting, signal, 0);
          continue;
        }
        const result = await current.execute(invocation, effects, signal);
        if (result !== "unbegun") return result;
      }
      return failed("cancelled before the handler began");
    },
    async close() {
      for (const thread of threads) thread.end("the operator stopped");
      // A thread that waits in a synchronous call ends only when that does.
      await unlessAbandoned(
        Promise.all([...threads].map(({ ended }) => ended)),
        AbortSignal.abort(),
        options.patience.cancelled,
      );
    },
  };
}
