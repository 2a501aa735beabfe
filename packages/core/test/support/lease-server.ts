import { PassThrough } from "node:stream";
import { Client } from "../../src/kube/client.ts";

const RESOURCES = [{ name: "leases", kind: "Lease", namespaced: true, verbs: ["list", "watch"] }];

/** The Leases of one namespace in memory, with versions, conflicts and watches, so that tests can own the clock. */
export class LeaseServer {
  readonly leases = new Map();
  readonly watches = new Set<PassThrough>();
  /** `METHOD name` of each request for a single Lease. */
  readonly requests: string[] = [];
  readonly #events: string[] = [];

  /** `before` is awaited before each request is served. It may throw, or give a status to refuse with. */
  connect(before: (request) => unknown = () => {}): Client {
    return new Client(async (request) => {
      const code = await before(request);
      const object = typeof code === "number" ? { code, message: "injected" } : this.#serve(request);
      if (object instanceof PassThrough) return { status: 200, headers: {}, body: object };
      return { status: object.code ?? 200, headers: {}, body: new PassThrough().end(JSON.stringify(object)) };
    });
  }

  holderOf(name: string): string | undefined {
    return this.leases.get(name)?.spec.holderIdentity;
  }

  /** Writes a Lease as it is given, and returns it with its new version. */
  store(lease) {
    const object = { ...lease, metadata: { ...lease.metadata, resourceVersion: String(this.#events.length + 1) } };
    const event = `${JSON.stringify({ type: "MODIFIED", object })}\n`;
    this.leases.set(object.metadata.name, object);
    this.#events.push(event);
    for (const watch of this.watches) watch.write(event);
    return object;
  }

  #serve({ method, path, body, signal }) {
    const { pathname, searchParams } = new URL(path, "http://server");
    if (pathname.endsWith("/v1")) return { resources: RESOURCES };
    if (searchParams.has("watch")) return this.#watch(Number(searchParams.get("resourceVersion")), signal);
    if (method === "GET" && pathname.endsWith("/leases")) {
      return { metadata: { resourceVersion: String(this.#events.length) }, items: [...this.leases.values()] };
    }
    const given = body && JSON.parse(body);
    const name = given?.metadata.name ?? pathname.split("/").at(-1);
    const stored = this.leases.get(name);
    this.requests.push(`${method} ${name}`);
    if (!stored && method !== "POST") return { code: 404, message: "not found" };
    if (method === "GET") return stored;
    const isCurrent = stored?.metadata.resourceVersion === given.metadata.resourceVersion;
    return isCurrent ? this.store(given) : { code: 409, message: "conflict" };
  }

  #watch(version: number, signal: AbortSignal): PassThrough {
    const watch = new PassThrough().on("error", () => {});
    watch.write(this.#events.slice(version).join(""));
    this.watches.add(watch);
    signal.addEventListener("abort", () => {
      this.watches.delete(watch);
      watch.destroy(signal.reason);
    });
    return watch;
  }
}
