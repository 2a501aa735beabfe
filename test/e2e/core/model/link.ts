import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { answer } from "../harness.ts";

/** The way from one operator to the API server. It holds requests, answers and events back, and loses them on demand. */
export class Link {
  /** Nothing gets through any more, as for a process that was killed. */
  isDead = false;
  /** No watch opens. */
  isInGap = false;
  /** For each plural that has been listed, the highest version that its watches have passed on. */
  readonly delivered = new Map<string, number>();
  readonly #watches = new Set<{ plural: string; end(): void }>();
  readonly #expired = new Set<string>();
  #turn = 0;

  constructor(private readonly delays: number[]) {}

  readonly intercept = (next) => async (request) => {
    const [path, query = ""] = request.path.split("?");
    const plural = path.split("/").at(-1);
    const isWatch = query.includes("watch=1");
    await this.#dawdle();
    while (isWatch && this.isInGap && !request.signal.aborted) await sleep(10);
    if (this.isDead) throw new Error("the process is gone");
    if (isWatch && this.#expired.delete(plural)) return answer(410, { message: "too old", reason: "Expired" });
    const response = await next(request);
    if (query.startsWith("limit=") && !query.includes("labelSelector")) this.#deliver(plural, 0);
    await this.#dawdle();
    return isWatch ? { ...response, body: this.#relay(plural, response.body) } : response;
  };

  /** With `expire`, the watches cannot resume, and must list again. */
  breakWatches(expire: boolean): void {
    this.isInGap = true;
    for (const { plural, end } of this.#watches) {
      if (expire) this.#expired.add(plural);
      end();
    }
    this.#watches.clear();
  }

  #relay(plural: string, source: Readable): Readable {
    const link = this;
    async function* chunks() {
      for await (const chunk of source) {
        await link.#dawdle();
        yield chunk;
        for (const [, version] of `${chunk}`.matchAll(/"resourceVersion":"(\d+)"/g))
          link.#deliver(plural, Number(version));
      }
    }
    const body = Readable.from(chunks(), { highWaterMark: 1 }).on("error", () => {});
    const end = () => {
      source.destroy();
      body.destroy(new Error("reset"));
    };
    this.#watches.add({ plural, end });
    return body;
  }

  #deliver(plural: string, version: number): void {
    this.delivered.set(plural, Math.max(version, this.delivered.get(plural) ?? 0));
  }

  #dawdle(): Promise<void> {
    return sleep(this.delays[this.#turn++ % this.delays.length]);
  }
}
