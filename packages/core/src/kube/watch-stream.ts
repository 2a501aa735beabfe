import { ApiError } from "./api-error.ts";
import { parseJson } from "./json.ts";
import { isRecord, type KubeObject } from "./objects.ts";

export interface WatchEvent {
  type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK";
  object: KubeObject;
}

const NEWLINE = 10;
const TYPES: unknown[] = ["ADDED", "MODIFIED", "DELETED", "BOOKMARK"];
// etcd stores objects of 1.5 MiB, which are at most a few times that as JSON.
const LONGEST_EVENT = 32 * 2 ** 20;

/** Turns the chunks of a watch response into events. An `ERROR` event is thrown as an `ApiError`. */
export class WatchDecoder {
  #partial: Buffer[] = [];
  #length = 0;

  *decode(chunk: Buffer): Generator<WatchEvent> {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      const line = Buffer.concat([...this.#partial, chunk.subarray(start, end)]).toString();
      this.#partial = [];
      this.#length = 0;
      start = end + 1;
      if (line.trim()) yield parseEvent(line);
    }
    if (start < chunk.length) this.#partial.push(chunk.subarray(start));
    this.#length += chunk.length - start;
    if (this.#length > LONGEST_EVENT) throw new Error(`a watch event is longer than ${LONGEST_EVENT} bytes`);
  }
}

function parseEvent(line: string): WatchEvent {
  let event: unknown;
  try {
    event = parseJson(line);
  } catch {
    // The parser's message would quote the object, which may be a Secret.
    throw new Error("a watch event is not JSON");
  }
  if (isRecord(event) && isRecord(event.object)) {
    const { type, object } = event;
    if (type === "ERROR") throw new ApiError(Number(object.code), String(object.reason), String(object.message));
    const hasVersion = isRecord(object.metadata) && typeof object.metadata.resourceVersion === "string";
    if (hasVersion && TYPES.includes(type)) return { type, object } as WatchEvent;
  }
  throw new Error("a watch event has no known type or no resourceVersion");
}
