// The entry of this package's threads. Neither job loads core, with its HTTP client, or the code of the other.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import type { ThreadJob } from "./messages.ts";

const data = workerData as ThreadJob;
if (data.job === "compiler") {
  const { serveCompiler } = await import("./inside/serve-compiler.ts");
  serveCompiler(data.port, data.answered);
} else {
  const { HandlerHost } = await import("./inside/handler-host.ts");
  new HandlerHost(parentPort as MessagePort, data.state).serve();
}
