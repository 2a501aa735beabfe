import { isApiError, messageOf } from "../../kube/api-error.ts";
import type { Client } from "../../kube/client.ts";
import { Informer } from "../../kube/informer.ts";
import { type KubeObject, labelOf } from "../../kube/objects.ts";
import { type Logger, silentLogger } from "../../support/logger.ts";
import { LONGEST_TIMER } from "../../support/time.ts";

/** Takes an object one step on. It may resolve to the milliseconds after which it wants the object again. */
export type Advance<T> = (object: T, firstSeen: number) => Promise<number | undefined>;

interface Followed<T> {
  object: T;
  firstSeen: number;
  isDue: boolean;
  work?: Promise<void>;
  timer?: NodeJS.Timeout;
  problem?: string;
}

const RETRY_AFTER = 500;

/** Gives each object of a core kind to `advance` when it changes, never twice at a time, and again after a failure. */
export class Follower<T extends KubeObject> {
  readonly #followed = new Map<string, Followed<T>>();
  readonly #informer: Informer;
  readonly #log: Logger;
  #isStopped = false;

  constructor(
    { client, log }: { client: Client; log: Logger },
    kind: string,
    private readonly advance: Advance<T>,
  ) {
    this.#log = log;
    this.#informer = new Informer(
      { client, log: silentLogger, idleTimeout: 300_000 },
      { apiVersion: "v1", kind, bodies: "always" },
      {
        update: (object) => this.#update(object as T),
        remove: ({ metadata }) => this.#forget(metadata.uid),
        beginList: () => {
          const gone = new Set(this.#followed.keys());
          return {
            add: (object) => {
              gone.delete(object.metadata.uid);
              this.#update(object as T);
            },
            end: () => {
              for (const uid of gone) this.#forget(uid);
            },
          };
        },
      },
    );
  }

  get objects(): T[] {
    return [...this.#followed.values()].map(({ object }) => object);
  }

  start(): void {
    this.#informer.start();
  }

  revisitAll(): void {
    for (const followed of this.#followed.values()) this.#visit(followed);
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    this.#informer.stop();
    const work = [...this.#followed.values()].map((followed) => followed.work);
    for (const uid of this.#followed.keys()) this.#forget(uid);
    await Promise.all(work);
  }

  #update(object: T): void {
    if (this.#isStopped) return;
    const followed = this.#followed.get(object.metadata.uid) ?? { object, firstSeen: Date.now(), isDue: false };
    followed.object = object;
    this.#followed.set(object.metadata.uid, followed);
    this.#visit(followed);
  }

  #forget(uid: string): void {
    clearTimeout(this.#followed.get(uid)?.timer);
    this.#followed.delete(uid);
  }

  #visit(followed: Followed<T>): void {
    clearTimeout(followed.timer);
    followed.isDue = true;
    if (!followed.work) followed.work = this.#work(followed);
  }

  async #work(followed: Followed<T>): Promise<void> {
    const isFollowed = () => this.#followed.has(followed.object.metadata.uid);
    let delay: number | undefined;
    do {
      followed.isDue = false;
      delay = await this.advance(followed.object, followed.firstSeen).catch((error) => this.#report(followed, error));
    } while (followed.isDue && isFollowed());
    followed.work = undefined;
    if (delay === undefined || !isFollowed()) return;
    followed.timer = setTimeout(() => this.#visit(followed), Math.min(delay, LONGEST_TIMER));
  }

  #report(followed: Followed<T>, error: unknown): number {
    const problem = messageOf(error);
    // These two only say that the watch is a step behind.
    if (!isApiError(error, 404, 409) && problem !== followed.problem && !this.#isStopped) {
      this.#log.warn(`Cannot simulate ${labelOf(followed.object)}: ${problem}`);
    }
    followed.problem = problem;
    return RETRY_AFTER;
  }
}
