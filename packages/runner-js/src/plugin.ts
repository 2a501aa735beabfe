import { CONTRACT_VERSION, type RunnerHost, type RunnerPlugin } from "@coxswain/core";
import { z } from "zod";
import type { Handler } from "./api/handler.ts";
import { HandlerRunner } from "./handler-runner.ts";
import { inlineExecutor } from "./invoke/inline-executor.ts";
import type { Executor } from "./invoke/invocation.ts";
import { PATIENCE } from "./invoke/patience.ts";
import { flawOf } from "./load/check-handler.ts";
import { fingerprintOf } from "./load/fingerprint.ts";
import { loadHandler } from "./load/load-handler.ts";
import { threadExecutor } from "./thread/thread-executor.ts";

interface Options {
  /** An absolute path, or the handler itself. */
  handler: string | Handler;
  /** Whether the handler has a thread of its own. True by default for a file. */
  isolate?: boolean;
}

const options = z
  .strictObject({
    handler: z.custom<Options["handler"]>((value) => typeof value === "string" || !flawOf(value), {
      error: ({ input }) => flawOf(input),
    }),
    isolate: z.boolean().optional(),
  })
  .refine(({ handler, isolate }) => typeof handler === "string" || !isolate, {
    path: ["isolate"],
    error: "only a handler that is given as a path can be isolated",
  });

/** The runner of watches with `handler`. */
export const handlerRunner: RunnerPlugin<Options> = {
  contract: CONTRACT_VERSION,
  name: "js",
  selectedBy: ["handler"],
  options,
  async create({ handler, isolate }, host) {
    const fingerprint = typeof handler === "string" ? await fingerprintOf(handler, host.projectDir) : undefined;
    const executor = await executorOf({ handler, isolate }, host);
    if (executor.traits.finalizes && !host.watch.finalizer) {
      await executor.close();
      const example = `finalizer: { name: ${host.watch.group || "example.com"}/finalizer }`;
      throw new Error(`the handler's finalize would never run: give its watch \`${example}\``);
    }
    return new HandlerRunner(executor, host.watch, fingerprint);
  },
};

async function executorOf({ handler, isolate = true }: Options, { log, env }: RunnerHost): Promise<Executor> {
  if (typeof handler !== "string") return inlineExecutor(handler, log, PATIENCE);
  if (!isolate) return inlineExecutor(await loadHandler(handler), log, PATIENCE);
  return threadExecutor({ file: handler, env: { ...env }, log, patience: PATIENCE });
}
