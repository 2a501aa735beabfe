import type { OperatorEvent } from "@coxswain/core";
import { groupOf } from "@coxswain/core/objects";
import type { Gvk } from "@coxswain/watches";

/** A kind of API request that an operator has made. `resource` includes the subresource, as in RBAC. */
export interface SeenRequest {
  source: string;
  verb: string;
  group: string;
  apiVersion: string;
  resource: string;
  /** The HTTP status; undefined when no answer came. */
  code?: number;
}

/** The answer to `/activity`: what an operator watches, and the kinds of request that it has made since it started. */
export interface Activity {
  watches: Gvk[];
  requests: SeenRequest[];
  /** False when there were too many kinds of request to keep. */
  isComplete: boolean;
}

export const WRITES = ["create", "update", "patch"];

// Runs choose the paths, so nothing else bounds them.
const MOST_REQUESTS = 5000;

/** Each kind of request once, without the names of objects and namespaces. */
export class SeenRequests {
  readonly #requests = new Map<string, SeenRequest>();
  /** False once one had to be left out. None is dropped for a newer one, since a rare request needs its rule too. */
  isComplete = true;

  readonly observe = (event: OperatorEvent): void => {
    if (event.type !== "api-call" || !event.target) return;
    const { source, code, target } = event;
    const { verb, apiVersion, plural, subresource } = target;
    const resource = subresource ? `${plural}/${subresource}` : plural;
    const key = `${source} ${verb} ${code} ${apiVersion} ${resource}`;
    if (this.#requests.has(key)) return;
    if (this.#requests.size >= MOST_REQUESTS) {
      this.isComplete = false;
      return;
    }
    this.#requests.set(key, { source, verb, group: groupOf(apiVersion), apiVersion, resource, code });
  };

  list(): SeenRequest[] {
    return [...this.#requests.values()];
  }
}
