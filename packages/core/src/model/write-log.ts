import { BoundedMap } from "../support/collections.ts";

/** A write that is proved to have taken an object from one version to the next. */
export interface ProvedWrite {
  uid: string;
  /** Undefined for a creation. */
  from?: string;
  to: string;
  /** The key of the resource whose run wrote. */
  author: string;
}

// A write that has been forgotten counts as somebody else's, which costs a run and loses nothing.
const REMEMBERED = 20_000;

/** Remembers which changes the runs of one watch made, so that their echoes can be told from real changes. */
export class WriteLog {
  lastWriteAt = Number.NEGATIVE_INFINITY;
  readonly #writes = new BoundedMap<string, Pick<ProvedWrite, "from" | "author">>(REMEMBERED);
  readonly #deletions = new BoundedMap<string, string>(REMEMBERED);
  readonly #inFlight = new Map<Promise<unknown>, { groupKind: string; author: string }>();

  /** `write` must record what it proved before it settles. */
  async during<T>(groupKind: string, author: string, write: () => Promise<T>): Promise<T> {
    const result = write();
    this.#inFlight.set(result, { groupKind, author });
    try {
      return await result;
    } finally {
      this.#inFlight.delete(result);
      this.lastWriteAt = performance.now();
    }
  }

  /** An event can overtake the response to the write that caused it, so it is judged only after this. */
  responses(groupKind: string, author?: string): Promise<unknown> | undefined {
    const writes = [...this.#inFlight].filter(
      ([, w]) => w.groupKind === groupKind && w.author === (author ?? w.author),
    );
    return writes.length > 0 ? Promise.allSettled(writes.map(([response]) => response)) : undefined;
  }

  record({ uid, from, to, author }: ProvedWrite): void {
    this.#writes.set(`${uid} ${to}`, { from, author });
  }

  recordDeletion(uid: string, author: string): void {
    this.#deletions.set(uid, author);
  }

  /** The resource whose runs made every change between the two versions, if there is one. */
  authorOf(uid: string, from: string | undefined, to: string): string | undefined {
    let write = this.#writes.get(`${uid} ${to}`);
    const author = write?.author;
    for (; write && write.author === author; write = this.#writes.get(`${uid} ${write.from}`)) {
      if (write.from === from) return author;
    }
    return undefined;
  }

  deleterOf(uid: string): string | undefined {
    return this.#deletions.get(uid);
  }
}
