import { messageOf } from "../kube/api-error.ts";
import type { Observer } from "../model/events.ts";
import type { Logger } from "../support/logger.ts";

/** Gives each event to all observers. One that throws or rejects is reported once, and still gets the next. */
export function broadcast(observers: Observer[], log: Logger): Observer {
  const reported = new Set<Observer>();
  const report = (observer: Observer, error: unknown) => {
    if (reported.has(observer)) return;
    reported.add(observer);
    try {
      log.warn(`An observer failed, which changes nothing else: ${messageOf(error)}`);
    } catch {
      // The log is an observer too, and may be the one that failed.
    }
  };
  return (event) => {
    for (const observer of observers) {
      try {
        const result: unknown = observer(event);
        if (result instanceof Promise) result.catch((error) => report(observer, error));
      } catch (error) {
        report(observer, error);
      }
    }
  };
}
