import type { Logger, Observer } from "@coxswain/core";

const MESSAGE = "A promise was rejected and nothing awaited it";
const FRAME = /^ {4}at .*:\d+:\d+\)?$/gm;

/**
 * Logs the promises that a plugin, or a handler without a thread, forgot: they must not end the runs of all other
 * resources. Such an error belongs to no run, so no mask knows its Secrets. Once the returned observer has heard that a
 * run saw one, only the error's place is logged.
 */
export function logStrayRejections(log: Logger): Observer {
  let mayHoldSecrets = false;
  process.on("unhandledRejection", (error) => {
    if (mayHoldSecrets)
      log.error(`${MESSAGE}; its message is left out, as it may hold a Secret`, { at: framesOf(error) });
    else log.error(MESSAGE, { error });
  });
  return (event) => {
    if (event.type === "api-call") mayHoldSecrets ||= event.source === "run" && event.target?.plural === "secrets";
    else mayHoldSecrets ||= event.resource.kind === "Secret";
  };
}

function framesOf(error: unknown): string[] {
  const stack = error instanceof Error ? (error.stack?.replace(error.message, "") ?? "") : "";
  return Array.from(stack.match(FRAME) ?? [], (frame) => frame.trim().slice("at ".length));
}
