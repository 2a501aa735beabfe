import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import {
  ApiError,
  type ApiRequest,
  type ApiResponse,
  isRecord,
  type KubeObject,
  parseJson,
  parseTarget,
  type RequestTarget,
  stringifyJson,
  type Transport,
} from "@coxswain/core";
import { asDryRun, bodyOf, forJson, hasNoDryRun, isRead, mergePatch } from "./dry-request.ts";
import { Secrets } from "./secrets.ts";

/** Without `before` the object would be created, and without `after` deleted. */
export interface Change {
  before?: KubeObject;
  after?: KubeObject;
  /** It builds on another planned change, which the server cannot know of, and so was worked out here. */
  unchecked?: boolean;
}

interface Answer {
  status: number;
  value: unknown;
}

/** Stands between a run and the API server: lets no write take effect, and notes what each would have done. */
export class Preview {
  readonly changes = new Map<string, Change>();
  /** Requests that have no dry run, or none that shows a diff. */
  readonly omitted = new Set<string>();
  readonly secrets = new Secrets();

  readonly intercept =
    (next: Transport): Transport =>
    async (request) => {
      const target = parseTarget(request.method, request.path);
      if (hasNoDryRun(request, target)) return this.#refuse(request);
      if (!target) return next(request);
      if (isRead(request)) return this.#read(request, target, next);
      if (await this.#isAggregated(target, next)) return this.#refuse(request);
      return respond(await this.#write(request, target, next));
    };

  /** A run reads back what it wrote, so planned objects stand in for the stored ones. */
  async #read(request: ApiRequest, target: RequestTarget, next: Transport): Promise<ApiResponse> {
    const whole = target.verb === "get" && (target.subresource ?? "status") === "status";
    const planned = whole ? this.changes.get(keyOf(target)) : undefined;
    if (planned)
      return respond(planned.after ? { status: 200, value: planned.after } : refusal(404, "NotFound", "deleted"));
    if (target.plural !== "secrets" || target.verb === "watch") return next(request);
    return respond(await this.#send(forJson(request), next));
  }

  async #write(request: ApiRequest, target: RequestTarget, next: Transport): Promise<Answer> {
    const { verb, subresource } = target;
    const current = { method: "GET", path: request.path.split("?")[0] ?? "" };
    const stored = target.name ? objectIn(await this.#send(forJson(current), next)) : undefined;
    let answer = await this.#send(asDryRun(request), next);
    if (target.dryRun || target.plural === "events" || target.plural.endsWith("reviews")) return answer;
    if (verb === "deletecollection") {
      this.omitted.add(`${request.method} ${request.path} would delete every object that it matches`);
      return answer;
    }

    const sent = bodyOf(request) as KubeObject | undefined;
    const key = keyOf({ ...target, name: target.name ?? objectIn(answer)?.metadata.name ?? sent?.metadata?.name });
    const earlier = this.changes.get(key);
    const merges = request.headers?.["content-type"]?.includes("merge-patch");
    const namespace = this.changes.get(keyOf({ apiVersion: "v1", plural: "namespaces", name: target.namespace }));
    const serverLags = [404, 409].includes(answer.status) && (earlier ?? (namespace && !namespace.before));
    const local = merges ? earlier?.after && mergePatch(earlier.after, sent) : sent;
    const unchecked = Boolean((serverLags || (merges && answer.status < 300)) && (local || verb === "delete"));
    if (unchecked)
      answer = { status: verb === "create" ? 201 : 200, value: verb === "delete" ? earlier?.after : local };
    if (answer.status >= 300) return answer;

    const after = verb === "delete" ? undefined : objectIn(answer);
    this.secrets.learn(after);
    const change = {
      before: earlier ? earlier.before : stored,
      after,
      unchecked: unchecked && subresource !== "status",
    };
    this.changes.set(key, { ...change, unchecked: change.unchecked || earlier?.unchecked });
    return answer;
  }

  /** An extension's own server is free to ignore `dryRun`. Where APIServices cannot be read, it is trusted not to. */
  async #isAggregated({ apiVersion }: RequestTarget, next: Transport): Promise<boolean> {
    const name = apiVersion.split("/").reverse().join(".");
    if (!apiVersion.includes("/")) return false;
    const path = `/apis/apiregistration.k8s.io/v1/apiservices/${encodeURIComponent(name)}`;
    const spec = objectIn(await this.#send({ method: "GET", path }, next))?.spec;
    return isRecord(spec) && Boolean(spec.service);
  }

  #refuse({ method, path }: ApiRequest): ApiResponse {
    const what = `${method} ${path.split("?")[0]} has no dry run, and was refused`;
    this.omitted.add(what);
    return respond(refusal(403, "Forbidden", `coxswain plan: ${what}`));
  }

  async #send(request: ApiRequest, next: Transport): Promise<Answer> {
    const { status, body } = await next(request);
    const text = (await buffer(body)).toString();
    const value = status < 300 && text ? parseJson(text) : status < 300 ? {} : statusIn(status, text);
    this.secrets.learn(value);
    return { status, value };
  }
}

type Named = Pick<RequestTarget, "apiVersion" | "plural" | "namespace" | "name" | "subresource">;

function keyOf({ apiVersion, plural, namespace, name, subresource }: Named): string {
  return JSON.stringify([apiVersion, plural, namespace, name, subresource === "scale"]);
}

function objectIn({ status, value }: Answer): KubeObject | undefined {
  return status < 300 && isRecord(value) && isRecord(value.metadata) ? (value as KubeObject) : undefined;
}

function statusIn(code: number, text: string): unknown {
  return bodyOf({ method: "GET", path: "", body: text }) ?? ApiError.fromResponse(code, text).toStatus();
}

function refusal(status: number, reason: string, message: string): Answer {
  return { status, value: new ApiError(status, reason, message).toStatus() };
}

function respond({ status, value }: Answer): ApiResponse {
  const body = Readable.from([Buffer.from(stringifyJson(value ?? {}))]);
  return { status, headers: { "content-type": "application/json" }, body };
}
