import { describe, expect, it } from "vitest";
import { compareRecordings } from "./diff.mjs";
import { formatReport, hasPassed } from "./report.mjs";
import { loadSettings } from "./settings.mjs";

type Fields = Record<string, unknown>;
type Phase = { objects?: Fields[]; runs?: number; failures?: number; end?: string; reasons?: string[] };

const defaults = await loadSettings(undefined);
const uid = (digit: number) => `00000000-0000-4000-8000-00000000000${digit}`;
const object = (kind: string, name: string, { metadata, ...rest }: Fields = {}) => ({
  kind,
  metadata: { name, namespace: "shop", ...(metadata as Fields) },
  ...rest,
});
const secret = (values: Record<string, string>) =>
  object("Secret", "db", { data: Object.fromEntries(Object.entries(values).map(([key, text]) => [key, btoa(text)])) });

function compare(peer: Phase[], coxswain: Phase[], settings: Fields = {}) {
  const fill = (phase: Phase, index: number) => {
    return { name: ["create", "edit"][index], objects: [], runs: 1, failures: 0, end: "rest", reasons: [], ...phase };
  };
  const recordings = { peer: { phases: peer.map(fill) }, coxswain: { phases: coxswain.map(fill) } };
  return compareRecordings(recordings, { ...defaults, ...settings });
}

function findPlaces(peer: Fields[], coxswain: Fields[], settings?: Fields): string[] {
  const [{ differences }] = compare([{ objects: peer }], [{ objects: coxswain }], settings);
  return differences.map(({ object, path }: Fields) => `${object} ${path}`.trim());
}

describe("comparing objects", () => {
  it("passes over what must differ", () => {
    const side = (n: number) => [
      object("Store", "a", {
        metadata: { uid: uid(n), resourceVersion: `${n}`, creationTimestamp: `2026-01-0${n}T10:00:00Z` },
        status: {
          job: `backup-x${n}k2p`,
          conditions: ["Running", "Failure"].sort(() => (n === 1 ? 1 : -1)).map((type) => ({ type })),
        },
      }),
      object("Job", `backup-x${n}k2p`, { metadata: { generateName: "backup-", ownerReferences: [{ uid: uid(n) }] } }),
      object("Deployment", "a-b", { status: { message: `ReplicaSet "a-b-64dc${n}" is progressing.` } }),
      object("Service", "db", { spec: { clusterIP: `10.0.0.${n}`, ports: [{ nodePort: 30_000 + n }] } }),
      secret({ password: `hunter+${n}${n}`, url: `postgres://app:hunter+${n}${n}@10.0.0.${n}/10.0.0.19` }),
    ];
    expect(findPlaces(side(1), side(2))).toEqual([]);
  });

  it("finds an object that one side lacks, a value, a type and the order of a list", () => {
    const deployment = (replicas: unknown, args: string[]) => object("Deployment", "a", { spec: { replicas, args } });
    expect(findPlaces([deployment(1, ["x", "y"]), object("Job", "b")], [deployment("1", ["y", "x"])])).toEqual([
      "Deployment shop/a spec.replicas",
      "Deployment shop/a spec.args[0]",
      "Deployment shop/a spec.args[1]",
      "Job shop/b",
    ]);
  });

  it("finds an owner that is missing, or another object", () => {
    const side = (...owners: number[]) => [
      object("Store", "a", { metadata: { uid: uid(1) } }),
      object("Store", "b", { metadata: { uid: uid(2) } }),
      object("Job", "c", { metadata: { ownerReferences: owners.map((n) => ({ uid: uid(n) })) } }),
    ];
    expect(findPlaces(side(1), side())).toEqual(["Job shop/c metadata.ownerReferences[0]"]);
    expect(findPlaces(side(1), side(2))).toEqual(["Job shop/c metadata.ownerReferences[0].uid"]);
  });

  it("takes neither an empty password nor the other values of a Secret for generated", () => {
    const peer = secret({ password: "hunter-11", host: "db.shop.svc" });
    expect(findPlaces([peer], [secret({ password: "", host: "db.default.svc" })])).toEqual([
      "Secret shop/db data.password",
      "Secret shop/db data.host",
    ]);
  });

  it("finds a generated key of several lines in JSON too", () => {
    const side = (key: string) => [secret({ key }), object("ConfigMap", "a", { data: { a: JSON.stringify({ key }) } })];
    expect(findPlaces(side("BEGIN\none\nEND"), side("BEGIN\ntwo\nEND"))).toEqual([]);
  });

  it("finds a password that only one side replaces", () => {
    const side = (...passwords: string[]) => passwords.map((password) => ({ objects: [secret({ password })] }));
    const [create, edit] = compare(side("hunter-11", "hunter-11"), side("hunter-22", "hunter-33"));
    expect(create.differences).toEqual([]);
    expect(edit.differences).toMatchObject([
      { peer: "<value 1 of db.password>", coxswain: "<value 2 of db.password>" },
    ]);
  });

  it("allows an observedGeneration that Coxswain adds, but not one that it changes", () => {
    const store = (observedGeneration?: number) => [object("Store", "a", { status: { observedGeneration } })];
    expect(findPlaces(store(), store(2))).toEqual([]);
    expect(findPlaces(store(1), store(2))).toEqual(["Store shop/a status.observedGeneration"]);
  });

  it("masks and ignores what the settings name, and reports why", () => {
    const side = (n: number) => [object("ConfigMap", "a", { data: { sum: `sha${n} sha${n}`, took: n, size: n } })];
    const settings = {
      mask: [/sha\d/],
      ignore: [{ match: /^ConfigMap shop\/a data\.took$/, why: "it is a duration" }],
    };
    expect(findPlaces(side(1), side(2), settings)).toEqual(["ConfigMap shop/a data.size"]);
    expect(formatReport(compare([{ objects: side(1) }], [{ objects: side(2) }], settings))).toContain("is a duration");
  });
});

describe("comparing runs", () => {
  it.each<[string, Phase, Phase, boolean]>([
    ["as many", { runs: 2 }, { runs: 2 }, true],
    ["more", { runs: 1 }, { runs: 2 }, false],
    ["a peer that does not settle", { runs: 6, end: "runs" }, { runs: 1 }, true],
    ["neither settles", { runs: 6, end: "runs" }, { runs: 7, end: "runs" }, true],
    ["only Coxswain runs out of time", { runs: 2 }, { runs: 1, end: "time" }, false],
    ["only Coxswain fails", { runs: 3 }, { runs: 2, failures: 1 }, false],
    ["both fail once", { runs: 2, failures: 1 }, { runs: 2, failures: 1 }, true],
    ["both only fail", { runs: 6, failures: 5, end: "runs" }, { runs: 4, failures: 4 }, false],
  ])("judges %s", (_, peer, coxswain, passes) => {
    expect(hasPassed(compare([peer], [coxswain]))).toBe(passes);
  });

  it("reports Coxswain's reasons, and a phase that was cut off", () => {
    const report = formatReport(compare([{ runs: 6, end: "runs" }], [{ reasons: ["Store shop/a: created"] }]));
    expect(report).toContain("Coxswain ran Store shop/a: created");
    expect(report).toContain("| create | 6, and does not settle | 1 |");
  });

  it("refuses a recording that was broken off", () => {
    expect(() => compare([{}], [{}, {}])).toThrow("the peer has [create], and Coxswain [create,edit]");
  });
});
