import { once } from "node:events";
import { beforeAll, describe, expect, test } from "vitest";
import { client, cluster, conditionOf, freshKind, sandbox, until } from "../support/cluster.ts";
import { configMap, gate, nameOf, operate, typesOf } from "./harness.ts";

let kind: Awaited<ReturnType<typeof freshKind>>;
beforeAll(async () => {
  kind = await freshKind();
});
const finalizer = { name: "example.com/cleanup" };
const quickRetry = { initial: "20ms", max: "100ms" };
const PERIOD = "ansible.sdk.operatorframework.io/reconcile-period";

describe.concurrent("conditions", () => {
  test("follow a run through running, failure and success, and leave those of others whole", async (context) => {
    const box = await sandbox(kind);
    const theirs = { type: "Theirs", status: "True", severity: "low", observedGeneration: 7 };
    await box.create("a", { fail: true });
    await client.patch(box.ref("a"), { status: { url: "kept", conditions: [theirs] } }, { subresource: "status" });
    const held = gate();
    await operate(context, box, {
      runner: { startsProcesses: true },
      async script({ object }) {
        await held.opened;
        const details = { tasks: 3 };
        return object.spec.fail ? { ok: false, permanent: true, message: "no luck", details } : { ok: true, details };
      },
    });
    const running = await box.reached("a", "Running");
    expect(conditionOf(running, "Running")).toMatchObject({ reason: "Running", message: "Running reconciliation" });
    held.open();

    const failed = await box.reached("a", "Failure");
    expect(conditionOf(failed, "Failure")).toMatchObject({ reason: "Failed", message: "no luck", tasks: 3 });
    expect(["Running", "Successful"].map((type) => conditionOf(failed, type).status)).toEqual(["False", "False"]);

    await box.patch("a", { spec: { fail: false } });
    const done = await box.reached("a");
    expect(done.status).toMatchObject({ url: "kept", observedGeneration: 2 });
    expect(conditionOf(done, "Theirs")).toEqual(theirs);
    expect(conditionOf(done, "Failure").status).toBe("False");
    expect(conditionOf(done, "Successful").message).toBe("Last reconciliation succeeded");
    expect(conditionOf(done, "Running")).toMatchObject({ status: "True", reason: "Successful", tasks: 3 });
    const events = () => client.list({ apiVersion: "v1", kind: "Event", namespace: box.namespace });
    await until("two Events", async () => (await events()).length === 2);
    expect((await events()).map(({ reason }) => reason).sort()).toEqual(["Recovered", "RunFailed"]);
  });

  test("only a new generation turns Successful off", async (context) => {
    const box = await sandbox(kind);
    const seen = [];
    const { ran } = await operate(context, box, {
      runner: { startsProcesses: true },
      script: async () => seen.push(conditionOf(await box.get("a"), "Successful")?.status),
    });
    await box.create("a");
    await ran("a");
    await box.patch("a", { metadata: { annotations: { "coxswain/run-now": "1" } } });
    expect(typesOf(await ran("a", 2))).toEqual(["requested"]);
    await box.patch("a", { spec: { size: 2 } });
    await ran("a", 3);
    expect(seen).toEqual([undefined, "True", "False"]);
  });

  test("a resync that changes nothing writes nothing", async (context) => {
    const box = await sandbox(kind);
    const patches = [];
    const intercept = (next) => (request) => {
      if (request.method === "PATCH") patches.push(request.path);
      return next(request);
    };
    const { runs } = await operate(context, box, { watch: { reconcilePeriod: "30ms" }, options: { intercept } });
    await box.create("a");
    await until("four runs", () => runs.length >= 4);
    expect(typesOf(runs[3])).toEqual(["resync"]);
    expect(patches).toHaveLength(1);
  });

  test("a conflict retries the write, not the run", async (context) => {
    const box = await sandbox(kind);
    let rivals = 0;
    const intercept = (next) => async (request) => {
      if (request.path.endsWith("/status") && rivals < 3) {
        await client.patch(box.ref("a"), { status: { rival: ++rivals } }, { subresource: "status" });
      }
      return next(request);
    };
    const { ran, runs } = await operate(context, box, { options: { intercept } });
    await box.create("a");
    expect((await box.reached("a")).status.rival).toBe(3);
    await ran("a");
    expect(runs).toHaveLength(1);
  });

  test("manageStatus: false writes none", async (context) => {
    const box = await sandbox(kind);
    const { ran } = await operate(context, box, { watch: { manageStatus: false } });
    await box.create("a");
    await ran("a");
    expect((await box.get("a")).status).toBeUndefined();
  });

  test("a kind without a status subresource runs, with one warning", async (context) => {
    const box = await sandbox({ status: false });
    const { ran, warnings } = await operate(context, box);
    await Promise.all([box.create("a"), box.create("b")]);
    await Promise.all([ran("a"), ran("b")]);
    expect(warnings()).toEqual([expect.stringContaining("has no status subresource")]);
  });
});

describe.concurrent("ends of runs", () => {
  test("a failure is retried, also when the runner throws", async (context) => {
    const box = await sandbox(kind);
    const { runs, why } = await operate(context, box, {
      watch: { retry: quickRetry },
      script() {
        if (runs.length < 3) throw new Error("not yet");
      },
    });
    await box.create("a");
    await box.reached("a");
    expect(runs.map(typesOf)).toEqual([["created"], ["retry"], ["retry"]]);
    expect(why("a").runs[1].message).toBe("The runner scripted failed: not yet");
  });

  test("a timeout cancels the run, ends its access and sets Failure", async (context) => {
    const box = await sandbox(kind);
    let late: unknown;
    await operate(context, box, {
      watch: { timeout: "100ms", retry: { initial: "1h", max: "1h" } },
      async script({ signal, client }) {
        if (!signal.aborted) await once(signal, "abort");
        late = await client.create(configMap("late")).catch((error) => error.code);
      },
    });
    await box.create("a");
    const failed = await box.reached("a", "Failure");
    expect(conditionOf(failed, "Failure").message).toBe("The run was cancelled: it timed out after 0.1 s");
    expect(await box.read("ConfigMap", "late")).toBeUndefined();
    expect([401, undefined]).toContain(late);
  });

  test("a stop lets a run end, and cancels one that does not", async (context) => {
    const box = await sandbox(kind);
    const held = gate();
    const { operator, runs } = await operate(context, box, {
      script: (run) => (nameOf(run) === "quick" ? held.opened : once(run.signal, "abort")),
    });
    await Promise.all([box.create("quick"), box.create("endless")]);
    await until("both runs", () => runs.length === 2);
    const stopped = operator.stop();
    held.open();
    await stopped;
    expect(conditionOf(await box.get("quick"), "Successful").status).toBe("True");
    expect(conditionOf(await box.get("endless"), "Failure").message).toContain("the operator is stopping");
  });

  test("changes during a run merge into one more, which never overlaps it", async (context) => {
    const box = await sandbox(kind);
    const held = gate();
    const { runs, ran, why } = await operate(context, box, { script: () => held.opened });
    await box.create("a");
    await until("the first run", () => runs.length === 1);
    for (const spec of [{ x: 1 }, { y: 1 }, { z: 1 }]) await box.patch("a", { spec });
    await until("all changes", () => why("a").next?.reasons[0].paths.includes("spec.z"));
    expect(runs).toHaveLength(1);
    held.open();
    expect((await ran("a", 2)).object.spec).toEqual({ x: 1, y: 1, z: 1 });
    expect(runs).toHaveLength(2);
  });
});

describe.concurrent("finalizers", () => {
  test("come before the first run, and go only after a success that asks for no requeue", async (context) => {
    const box = await sandbox(kind);
    const endings = [{ ok: false, message: "busy" }, { ok: true, requeueAfter: 20 }, { ok: true }];
    const { runs, ran } = await operate(context, box, {
      watch: { finalizer, retry: quickRetry },
      script: ({ finalizing }) => finalizing && endings.shift(),
    });
    await box.create("a", {}, { finalizers: ["example.com/theirs"] });
    expect((await ran("a")).object.metadata.finalizers).toEqual(["example.com/theirs", finalizer.name]);
    await box.delete("a");
    await until("the finalizer to go", async () => (await box.get("a")).metadata.finalizers.length === 1);
    expect(runs.map(typesOf)).toEqual([["created"], ["deleting"], ["retry"], ["requeue"]]);
  });

  test("the runner hears when a resource has gone", async (context) => {
    const box = await sandbox(kind);
    const forgotten = [];
    const { ran } = await operate(context, box, {
      watch: { finalizer },
      runner: { forget: (ref) => forgotten.push(ref) },
    });
    await box.create("a");
    await ran("a");
    await box.delete("a");
    await until("the news", () => forgotten.length > 0);
    expect(forgotten).toEqual([box.ref("a")]);
  });
});

describe.concurrent("selectors", () => {
  const selector = { matchLabels: { tier: "gold" } };

  test("go to the server; entering one is a reason, and leaving it ends timers and dependents", async (context) => {
    const box = await sandbox(kind);
    const paths = [];
    const intercept = (next) => (request) => paths.push(request.path) && next(request);
    const { ran, why, runs } = await operate(context, box, { watch: { selector }, options: { intercept } });
    await box.create("a");
    await box.create("b", {}, { labels: { tier: "gold" } });
    await ran("b");
    expect(runs.map(nameOf)).toEqual(["b"]);
    await box.patch("a", { metadata: { labels: { tier: "gold" } } });
    await ran("a");
    await box.patch("a", { metadata: { labels: { tier: null } } });
    await until("a to be forgotten", () => !why("a"));
    expect(paths.filter((path) => path.includes("watch=1"))).toEqual([
      expect.stringContaining("labelSelector=tier%3Dgold"),
    ]);
  });

  test("an object that left with the finalizer is still finalized, also after a restart", async (context) => {
    const box = await sandbox(kind);
    const first = await operate(context, box, { watch: { selector, finalizer } });
    await box.create("a", {}, { labels: { tier: "gold" } });
    await first.ran("a");
    await box.patch("a", { metadata: { labels: { tier: null } } });
    await first.operator.stop();
    const second = await operate(context, box, { watch: { selector, finalizer } });
    await second.watching();
    await box.delete("a");
    await box.gone("a");
    expect(second.runs.map((run) => run.finalizing)).toEqual([true]);
  });
});

describe.concurrent("periods", () => {
  test("0 means never, and the annotation goes ahead of the watch", async (context) => {
    const box = await sandbox(kind);
    const { ran, why } = await operate(context, box, { watch: { reconcilePeriod: 0 } });
    await Promise.all([box.create("never"), box.create("hourly", {}, { annotations: { [PERIOD]: "1h" } })]);
    await Promise.all([ran("never"), ran("hourly")]);
    expect(why("never").next).toBeUndefined();
    const minutes = (Date.parse(why("hourly").next.dueAt) - Date.parse(why("hourly").runs[0].startedAt)) / 60_000;
    expect(minutes).toBeGreaterThanOrEqual(60);
    expect(minutes).toBeLessThan(70);
  });

  test("an invalid annotation sets Failure until it is mended", async (context) => {
    const box = await sandbox(kind);
    const { runs } = await operate(context, box);
    await box.create("a", {}, { annotations: { [PERIOD]: "soon" } });
    expect(conditionOf(await box.reached("a", "Failure"), "Failure").message).toContain("is not a duration");
    await box.patch("a", { metadata: { annotations: { [PERIOD]: "0" } } });
    await box.reached("a");
    expect(runs).toHaveLength(1);
  });
});

describe.concurrent("scope", () => {
  test("several namespaces are watched, and no others", async (context) => {
    const [one, two, other] = await Promise.all([sandbox(kind), sandbox(kind), sandbox(kind)]);
    await other.create("elsewhere");
    const { runs, ran } = await operate(context, one, { options: { namespaces: [one.namespace, two.namespace] } });
    await Promise.all([one.create("a"), two.create("b")]);
    await Promise.all([ran("a"), ran("b")]);
    expect(runs.map(nameOf).sort()).toEqual(["a", "b"]);
  });

  test("a missing CRD is one warning, and the watch starts when it comes", async (context) => {
    const box = await sandbox(kind);
    const group = `late-${box.namespace}.example.com`;
    const { operator, warnings, ran } = await operate(context, box, { watch: { group, startup: "ignore" } });
    await until("the warning", () => warnings().some((line) => line.includes("is its CRD installed?")));
    expect(operator.missing()).toEqual([expect.stringContaining(`Widget.${group}`)]);
    const { apiVersion } = await freshKind({ group });
    await cluster.client.create({ apiVersion, kind: "Widget", metadata: { name: "a", namespace: box.namespace } });
    expect(typesOf(await ran("a"))).toEqual(["created"]);
    expect(operator.missing()).toEqual([]);
    expect(warnings().filter((line) => line.includes("CRD"))).toHaveLength(1);
  });
});
