import { pause } from "../support/time.ts";
import { Informer, type InformerHost, type InformerOptions, type Sink } from "./informer.ts";
import { groupKindOf } from "./objects.ts";

/** Watches a kind in the given namespaces, or in all when there are none. */
export class InformerSet<Item> {
  /** Resolves once each namespace has been listed or refused. */
  readonly settled: Promise<unknown>;
  #informers: { namespace?: string; informer: Informer<Item> }[] = [];
  readonly #stopped = new AbortController();

  constructor(
    private readonly host: InformerHost,
    private readonly options: InformerOptions,
    namespaces: readonly string[],
    private readonly sink: Sink<Item>,
  ) {
    this.settled = this.#start(namespaces);
  }

  problems(): string[] {
    const kind = groupKindOf(this.options);
    return this.#informers.flatMap(({ namespace, informer: { problem } }) =>
      problem ? `${kind}${namespace ? ` in ${namespace}` : ""}: ${problem}` : [],
    );
  }

  stop(): void {
    this.#stopped.abort();
    for (const { informer } of this.#informers) informer.stop();
  }

  /** A cluster-scoped kind needs one informer only, and its scope is known once one has got through. */
  async #start([first, ...others]: readonly string[]): Promise<unknown> {
    const leader = this.#add(first);
    await leader.settled.opened;
    if (others.length === 0) return;
    const namespaced = await this.#isNamespaced();
    if (namespaced === undefined) void this.#addWhenServed(others);
    return namespaced && Promise.all(others.map((namespace) => this.#add(namespace).settled.opened));
  }

  async #addWhenServed(namespaces: string[]): Promise<void> {
    let namespaced: boolean | undefined;
    while (namespaced === undefined && !this.#stopped.signal.aborted) {
      await pause(2000, this.#stopped.signal);
      namespaced = await this.#isNamespaced();
    }
    // The kind came after the start, so none of its objects existed then.
    for (const namespace of namespaced ? namespaces : []) this.#add(namespace, false);
  }

  #isNamespaced(): Promise<boolean | undefined> {
    return this.host.client.discovery.byKind(this.options).then(
      ({ namespaced }) => namespaced,
      () => undefined,
    );
  }

  #add(namespace: string | undefined, kindExisted = true): Informer<Item> {
    const informer = new Informer(this.host, { ...this.options, namespace, kindExisted }, this.sink);
    this.#informers.push({ namespace, informer });
    if (this.#stopped.signal.aborted) informer.stop();
    return informer;
  }
}

/** Whether a list of `scope` covers an object in `namespace`. */
export function covers(scope: string | undefined, namespace: string | undefined): boolean {
  return !scope || !namespace || scope === namespace;
}
