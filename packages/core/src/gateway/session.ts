import { setMaxListeners } from "node:events";
import { ApiError, isApiError } from "../kube/api-error.ts";
import type { ApiResource } from "../kube/discovery.ts";
import { isSecret, type KubeObject } from "../kube/objects.ts";
import { parseTarget, type RequestTarget } from "../kube/request-target.ts";
import type { ApiRequest, ApiResponse, Transport } from "../kube/transport.ts";
import { payloadOf } from "./payload/payload.ts";
import { type Inspected, inspect, objectsIn, preferringJson, refusal } from "./responses.ts";
import type { GatewayScope } from "./scope.ts";
import { SecretMask } from "./secret-mask.ts";
import { Write } from "./write.ts";

/** Subresources whose answers are streams, or somebody else's protocol. */
const OPAQUE = ["log", "exec", "attach", "portforward", "proxy"];

/** One run's access to the API. All its calls pass here, from a subprocess or in process. */
export class Session {
  readonly secrets = new SecretMask();
  /** The `idOf` each object that the run is proved to have changed. */
  readonly changed = new Set<string>();
  readonly #closed = new AbortController();

  constructor(
    private readonly scope: GatewayScope,
    private readonly owner: KubeObject,
    private readonly mayWrite: () => boolean,
  ) {
    setMaxListeners(0, this.#closed.signal);
  }

  /** Aborts when the run's access ends. */
  get closed(): AbortSignal {
    return this.#closed.signal;
  }

  /** Ends the requests under way, and refuses all later ones. */
  close(): void {
    this.#closed.abort(ENDED);
  }

  readonly transport: Transport = async (request) => {
    try {
      return await this.#route(request);
    } catch (error) {
      if (isApiError(error)) return refusal(error);
      throw error;
    }
  };

  async #route(request: ApiRequest): Promise<ApiResponse> {
    this.closed.throwIfAborted();
    const target = parseTarget(request.method, request.path);
    const isOpaque = !target || target.verb === "watch" || OPAQUE.includes(target.subresource ?? "");
    const resource = isOpaque ? undefined : await this.scope.discovery.byPlural(target.apiVersion, target.plural);
    if (!target || !resource) return this.#send(request);
    const result = await (target.verb === "get" || target.verb === "list"
      ? this.#read(request, resource)
      : this.#write(request, resource, target));
    return result.response;
  }

  async #read(request: ApiRequest, resource: ApiResource): Promise<Inspected> {
    const result = await this.#exchange(request, resource);
    await Promise.all(objectsIn(result, resource).map((object) => this.scope.dependents.saw(resource, object, "read")));
    return result;
  }

  #write(request: ApiRequest, resource: ApiResource, target: RequestTarget): Promise<Inspected> {
    const { scope, owner, changed } = this;
    const payload = target.verb.startsWith("delete") ? undefined : payloadOf(request);
    if (isSecret(resource)) this.secrets.add(payload?.content);
    const exchange = (each: ApiRequest) => this.#exchange(each, resource);
    return new Write({ scope, owner, resource, target, exchange, changed }, request, payload).send();
  }

  async #exchange(request: ApiRequest, resource: ApiResource): Promise<Inspected> {
    // A client that hangs up does not cut a write short, since its answer is the proof of who made the change.
    const signal = request.method === "GET" ? request.signal : undefined;
    const result = await inspect(await this.#send({ ...preferringJson(request), signal }));
    if (isSecret(resource)) for (const secret of objectsIn(result, resource)) this.secrets.add(secret);
    return result;
  }

  #send(request: ApiRequest): Promise<ApiResponse> {
    this.closed.throwIfAborted();
    const onlyReads = (request.method === "GET" || request.method === "HEAD") && !request.headers?.upgrade;
    if (!onlyReads && !this.mayWrite()) throw NOT_LEADING;
    const signal = request.signal ? AbortSignal.any([request.signal, this.closed]) : this.closed;
    return this.scope.upstream({ ...request, signal });
  }
}

const ENDED = new ApiError(401, "Unauthorized", "this run has ended, and with it its access to the API");
const NOT_LEADING = new ApiError(403, "Forbidden", "this replica no longer leads, so its runs may not write");
