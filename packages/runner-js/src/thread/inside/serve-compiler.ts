import type { MessagePort } from "node:worker_threads";
import type { TransformOptions } from "jiti";
// The entry of jiti whose compiler a bundler can follow.
import { createJiti } from "jiti/static";

/** Answers each file with its JavaScript. That of a file with a syntax error throws the error. */
export function serveCompiler(port: MessagePort, answered: Int32Array): void {
  const { transform } = createJiti(import.meta.url, { fsCache: false }).options;
  port.on("message", (options: TransformOptions) => {
    port.postMessage(transform?.(options).code);
    Atomics.store(answered, 0, 1);
    Atomics.notify(answered, 0);
  });
}
