import { setImmediate } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { parseJson } from "../src/kube/json.ts";
import { WriteLog } from "../src/model/write-log.ts";
import { describeChange } from "../src/sources/describe-change.ts";
import { Tracker } from "../src/sources/tracker.ts";

const author = { apiVersion: "example.com/v1", kind: "Site", name: "a", uid: "uid-a" };
const part = (name, version, rest = {}, metadata = {}) => ({
  apiVersion: "v1",
  kind: "Part",
  metadata: {
    name,
    namespace: "shop",
    uid: `uid-${name}`,
    resourceVersion: `${version}`,
    ownerReferences: [author],
    ...metadata,
  },
  ...rest,
});

function track(detail = {}) {
  const [writes, changes, errors] = [new WriteLog(), [], []];
  const ownerKinds = new Set(["Site.example.com"]);
  const tracker = new Tracker({ groupKind: "Part", ownerKinds, writes, onError: (error) => errors.push(error) });
  const judge = ({ event, before, after, paths, author }) => {
    const where = paths?.map((path) => path.join(".")) ?? (event === "update" ? "?" : "");
    changes.push(`${event} ${(after ?? before).ref.name} ${where} ${author ? "own" : ""}`.replace(/ +/g, " ").trim());
  };
  tracker.follow({ index() {}, judge }, detail);
  const list = (objects, { first = false, hasBody = true, namespace = undefined } = {}) => {
    const collector = tracker.beginList({ first, namespace });
    for (const object of objects) collector.add(object, hasBody);
    return collector.end();
  };
  /** A write to `key` whose answer comes when the result is called. */
  const fly = (key, record = () => {}) => {
    let land: () => void;
    void writes.during({ groupKind: "Part", key, author }, () =>
      new Promise((resolve) => (land = resolve)).then(record),
    );
    return () => setImmediate(land());
  };
  return { tracker, writes, changes, errors, list, fly, update: (object) => tracker.update(object, true) };
}

describe("events", () => {
  test("tell what changed; the first list and an echo tell nothing", async () => {
    const { tracker, list, update, changes } = track();
    await list([part("x", 1, { spec: { a: 1, b: {} } })], { first: true });
    update(part("x", 2, { spec: { a: 2, b: { c: 1 } } }));
    update(part("x", 2, { spec: { a: 2, b: { c: 1 } } }));
    update(part("x", 3, { spec: { a: 2, b: { c: 1 } }, status: { phase: "Ready" } }));
    update(part("y", 4));
    update(part("y", 5, {}, { ownerReferences: [] }));
    tracker.remove(part("x", 6));
    expect(changes).toEqual([
      "update x spec.a,spec.b.c",
      "update x status",
      "create y",
      "update y metadata.ownerReferences",
      "delete x",
    ]);
    expect([...tracker.all()]).toEqual([]);
  });

  test("of objects without a watched owner are dropped, unless a follower asks", () => {
    const strangers = [
      part("x", 1, {}, { ownerReferences: [{ ...author, kind: "Other" }] }),
      part("y", 2, {}, { ownerReferences: [] }),
    ];
    const [plain, eager] = [track(), track({ unowned: true })];
    for (const object of strangers) for (const { update } of [plain, eager]) update(object);
    expect([plain.changes, eager.changes]).toEqual([[], ["create x", "create y"]]);
  });

  test("leave no value behind", () => {
    const { tracker, update } = track();
    update(part("x", 1, { data: { password: "battery-staple" } }));
    expect(JSON.stringify([...tracker.all()])).toMatch(/^(?!.*battery-staple).*password/);
  });

  test("have no paths until a body has been seen, in an event or in a read", async () => {
    const { tracker, list, update, changes } = track();
    const at = (name, version, generation) => part(name, version, { spec: { generation } }, { generation });
    await list([at("x", 1, 1), at("y", 1, 1), at("z", 1, 1)], { first: true, hasBody: false });
    tracker.noteRead(at("y", 1, 1));
    for (const object of [at("x", 2, 2), at("y", 3, 2), at("z", 4, 1)]) update(object);
    expect(changes).toEqual(["update x ?", "update y spec.generation", "update z status"]);
  });
});

test("the echo of a creation that was told without its body brings the digests", () => {
  const { tracker, update, changes } = track();
  tracker.noteCreation(part("x", 1, { other: 1 }), false);
  for (const version of [1, 2]) update(part("x", version, { a: version }));
  expect(changes).toEqual(["create x", "update x a"]);
});

describe("a relist", () => {
  test("tells what the gap held, in its own namespace only", async () => {
    const { list, changes } = track();
    const elsewhere = part("far", 1, {}, { namespace: "edge" });
    await list([part("same", 1), part("edited", 1), part("undone", 1), part("gone", 1), elsewhere], { first: true });
    await list([part("same", 1), part("edited", 2, { a: 1 }), part("undone", 3), part("new", 4)], {
      namespace: "shop",
    });
    expect(changes).toEqual(["delete gone", "update edited a", "update undone ?", "create new"]);
  });

  test("takes an object that a run made meanwhile for deleted only if it is the later of the two", async () => {
    const { tracker, changes } = track();
    const list = tracker.beginList({ first: false });
    for (const object of [part("before", 4), part("after", 6)]) tracker.noteCreation(object);
    await list.end("5");
    expect(changes).toEqual(["create before", "create after", "delete before"]);
  });

  test("shows what became of an object that only an answer has told of", async () => {
    const { tracker, list, changes } = track();
    tracker.noteCreation(part("x", 1));
    await list([]);
    expect(changes).toEqual(["create x", "delete x"]);
  });
});

describe("own writes", () => {
  test("are known also when the event overtakes the answer, and hold up no other object", async () => {
    const { writes, list, update, changes, fly } = track();
    await list([part("x", 1), part("y", 1)], { first: true });
    const land = fly("shop/x", () => writes.record({ uid: "uid-x", from: "1", to: "2", author }));
    for (const object of [part("x", 2, { a: 1 }), part("x", 3, { a: 1, b: 1 }), part("y", 4, { c: 1 })]) update(object);
    expect(changes).toEqual(["update y c"]);
    await land();
    expect(changes).toEqual(["update y c", "update x a own", "update x b"]);
  });

  test("include the end of what a run has deleted, unless that is awaited", async () => {
    const { tracker, writes, list, update, changes } = track();
    await list([part("x", 1), part("y", 1)], { first: true });
    for (const name of ["x", "y"]) writes.recordDeletion(`uid-${name}`, author);
    writes.awaitRemoval("uid-y", author);
    update(part("y", 2, {}, { deletionTimestamp: "now" }));
    for (const name of ["x", "y"]) tracker.remove(part(name, 3));
    expect(changes).toEqual(["update y metadata.deletionTimestamp own", "delete x own", "delete y"]);
  });

  test("keep the newer of two namesakes findable while the events of the older come in", () => {
    const { tracker, update } = track();
    update(part("x", 1));
    tracker.noteCreation(part("x", 4, {}, { uid: "namesake" }));
    update(part("x", 2));
    tracker.remove(part("x", 3));
    expect(tracker.get({ namespace: "shop", name: "x" }).uid).toBe("namesake");
  });
});

describe("nothing wedges it", () => {
  const nested = (levels, leaf = "1") => parseJson(`${"[".repeat(levels)}${leaf}${"]".repeat(levels)}`);

  test.for([
    ["a huge key", () => ({ spec: { ["k".repeat(100_000)]: Array(6000).fill(1) } })],
    ["a great many leaves", () => ({ spec: Array(500_000).fill(1) })],
    ["a deep spec", () => ({ spec: nested(9000) })],
    ["a deep status", () => ({ status: nested(9000) })],
    ["a deep 64-bit integer", () => ({ spec: nested(9000, "9007199254740993") })],
  ])("%s is a change without paths", async ([, content]) => {
    const { tracker, list, update, changes, errors, fly } = track();
    await list([part("x", 1)], { first: true });
    const land = fly();
    update(part("x", 2, content()));
    tracker.remove(part("x", 3));
    await land();
    expect([changes, errors]).toEqual([["update x ?", "delete x"], []]);
  });

  test("a follower that throws hides nothing from the others, now or later", async () => {
    const { tracker, update, errors, fly } = track();
    const seen = [];
    tracker.follow({ index() {}, judge: () => JSON.parse("{") });
    tracker.follow({ index() {}, judge: ({ after }) => seen.push(after.version) });
    const land = fly();
    for (const version of [1, 2]) update(part("x", version));
    await land();
    update(part("x", 3));
    expect([seen, errors.length]).toEqual([["1", "2", "3"], 3]);
  });
});

describe("the manager of a change", () => {
  const object = (...entries) => ({
    metadata: {
      managedFields: entries.map(([manager, spec, time = "1"]) => ({ manager, time, fieldsV1: { "f:spec": spec } })),
    },
    spec: {
      data: { a: 1 },
      args: ["x", "y"],
      containers: [
        { name: "web", image: "1" },
        { name: "log", image: "2" },
      ],
    },
  });
  const container = (name) => ({ "f:containers": { [`k:{"name":"${name}"}`]: { ".": {}, "f:image": {} } } });
  const data = (fields) => ({ "f:data": fields });

  test.for([
    [
      "of the path, not of the emptied map",
      ["data.a"],
      [
        ["creator", data({}), "2"],
        ["editor", data({ "f:a": {} })],
      ],
      "editor",
    ],
    [
      "of a list that is managed whole",
      ["args.1"],
      [
        ["editor", { "f:args": {} }],
        ["other", data({})],
      ],
      "editor",
    ],
    [
      "of that very item",
      ["containers.1.image"],
      [
        ["web", container("web"), "2"],
        ["log", container("log")],
      ],
      "log",
    ],
    [
      "the latest of several",
      ["data.a", "args.0"],
      [
        ["old", data({ "f:a": {} })],
        ["new", { "f:args": {} }, "2"],
      ],
      "new",
    ],
    [
      "nobody in a tie",
      ["data.a", "args.0"],
      [
        ["one", data({ "f:a": {} })],
        ["two", { "f:args": {} }],
      ],
      undefined,
    ],
    ["nobody for a removal", ["data.b"], [["creator", data({})]], undefined],
    ["nobody for a default", ["args.0"], [["creator", data({})]], undefined],
  ])("is %s", ([, paths, entries, manager]) => {
    const parsed = paths.map((path) => ["spec", ...path.split(".").map((key) => (/\d/.test(key) ? Number(key) : key))]);
    expect(describeChange(parsed, object(...entries)).manager).toBe(manager);
  });
});
