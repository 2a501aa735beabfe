import { Readable } from "node:stream";
import { describe, expect, test } from "vitest";
import { Client } from "../src/kube/client.ts";

const ALL_VERBS = ["get", "list", "watch"];
const type = { apiVersion: "template.openshift.io/v1", kind: "Template" };

/** A client of a server with these `resources`, which answers any other request as `answer` says. */
function clientOf(resources: object[] | null, answer?: (search: URLSearchParams) => { code?: number }) {
  return new Client(async ({ path }) => {
    const object = path === `/apis/${type.apiVersion}` ? { resources } : answer(new URL(path, "http://x").searchParams);
    return { status: object.code ?? 200, headers: {}, body: Readable.from([Buffer.from(JSON.stringify(object))]) };
  });
}

describe("discovery", () => {
  test("takes null for an empty list", async () => {
    const { discovery } = clientOf([{ name: "templates", kind: "Template", verbs: null }]);
    expect(await discovery.byKind(type)).toMatchObject({ plural: "templates", watchable: false });
    await expect(clientOf(null).discovery.byKind(type)).rejects.toMatchObject({ reason: "UnknownKind" });
  });

  test("prefers the resource of a kind that can be watched, and still knows the other", async () => {
    const { discovery } = clientOf([
      { name: "processedtemplates", kind: "Template", verbs: ["create"] },
      { name: "templates", kind: "Template", verbs: ALL_VERBS },
    ]);
    expect(await discovery.byKind(type)).toMatchObject({ plural: "templates" });
    expect(await discovery.byPlural(type.apiVersion, "processedtemplates")).toMatchObject({ watchable: false });
  });
});

describe("a list whose continue token expires", () => {
  const resources = [{ name: "templates", kind: "Template", verbs: ALL_VERBS }];
  const expired = { code: 410, reason: "Expired", message: "too old" };
  const page = (names: string[], next?: string) => ({
    metadata: { continue: next },
    items: names.map((name) => ({ metadata: { name } })),
  });

  test("is asked for in one piece, and keeps nothing of the first attempt", async () => {
    const client = clientOf(resources, (search) => {
      if (search.has("continue")) return expired;
      return search.get("limit") === "0" ? page(["a", "b"]) : page(["deleted"], "token");
    });
    expect((await client.list(type)).map(({ metadata }) => metadata.name)).toEqual(["a", "b"]);
  });

  test("begins again only once", async () => {
    let requests = 0;
    const client = clientOf(resources, (search) => {
      requests++;
      return search.has("continue") ? expired : page(["a"], "token");
    });
    await expect(client.list(type)).rejects.toMatchObject({ code: 410 });
    expect(requests).toBe(4);
  });
});
