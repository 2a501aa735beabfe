import { keyOf } from "../kube/objects.ts";
import { LONGEST_MESSAGE } from "../model/conditions.ts";
import type { Reason } from "../model/contract.ts";
import type { Observer, ResourceRef } from "../model/events.ts";
import { describeReason } from "../model/reasons.ts";
import type { Logger } from "../support/logger.ts";
import { truncate } from "../support/text.ts";

/** Logs the runs of one watch. Unless `announcesStarts`, a run gets one line, at its end: it takes milliseconds. */
export function logRuns(log: Logger, announcesStarts: boolean): Observer {
  const about = (resource: ResourceRef, run?: string) =>
    log.child({ resource: `${resource.kind} ${keyOf(resource)}`, ...(run && { run }) });
  const why = (reasons: readonly Reason[], wait: number) => ({ reasons: reasons.map(describeReason), wait });

  return (event) => {
    if (event.type === "warning") {
      about(event.resource).warn(event.message);
    } else if (event.type === "run-started") {
      about(event.resource, event.run)[announcesStarts ? "info" : "debug"](
        "Run started",
        why(event.reasons, event.wait),
      );
    } else if (event.type === "run-ended") {
      const { resource, run, reasons, wait, duration, result, requeueAfter, message = "" } = event;
      const fields = { ...(announcesStarts ? undefined : why(reasons, wait)), duration };
      if (result === "succeeded") about(resource, run).info("Run succeeded", { ...fields, requeueAfter });
      else about(resource, run).error("Run failed", { ...fields, error: truncate(message, LONGEST_MESSAGE) });
    }
  };
}
