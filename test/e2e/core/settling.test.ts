import { once } from "node:events";
import { refOf } from "@coxswain/core";
import { beforeAll, describe, test } from "vitest";
import { client, freshKind, sandbox, until } from "../support/cluster.ts";
import { deployment, nameOf, operate } from "./harness.ts";
import { admitPods, completed, job, pod, READY, setStatus, UNREADY } from "./statuses.ts";

let [kind, partKind] = [];
beforeAll(async () => {
  [kind, partKind] = await Promise.all([freshKind(), freshKind({ kind: "Part" })]);
});
const part = (name) => ({ apiVersion: partKind.apiVersion, kind: "Part", metadata: { name }, spec: {} });
const get = (run, manifest) => run.client.get(refOf(manifest));
const newsOf = (run) =>
  run.reasons.map(({ type, object, readiness }) => [type, object?.name, readiness].join(" ").trim());

/** Does `reads` in a stretch of time of its own, and says what they were for. */
async function explained(run, purpose, reads, objects = undefined) {
  const tick = (time = Date.now()) => until("the clock", () => Date.now() > time + 1 && Date.now());
  const from = await tick();
  await reads();
  run.explainReads({ purpose, from, to: Date.now(), objects });
  await tick();
}

/** An operator whose resource `a` has had its first run. */
async function afterFirstRun(context, script, watch = {}) {
  const box = await admitPods(await sandbox(kind));
  const setup = { watch: { rerunOnStatus: "settled", ...watch }, script: (run) => script(run, box) };
  const operating = await operate(context, box, setup);
  await box.create("a");
  await operating.ran("a");
  return { ...operating, box, setup };
}

describe.concurrent("the status of a dependent that the run looked at", () => {
  test.for([
    ["after writing it", (run) => run.client.apply(pod("web")).then(() => get(run, pod("web")))],
    ["before it existed", (run) => get(run, pod("web")).then(() => run.client.apply(pod("web")))],
    [
      "in a list that left it out for its status",
      async (run) => {
        await run.client.apply(pod("web"));
        await run.client.list({ apiVersion: "v1", kind: "Pod", fieldSelector: "status.phase=Succeeded" });
      },
    ],
  ])("%s is a reason when it settles, and not on its way", async ([, script], context) => {
    const { box, runs, ran, ignored } = await afterFirstRun(context, script);
    await setStatus(box, pod("web"), UNREADY);
    await ignored("a", "status-only");
    await setStatus(box, pod("web"), READY);
    await ran("a", 2);
    await setStatus(box, pod("web"), UNREADY);
    await ran("a", 3);
    context.expect(runs.map(newsOf)).toEqual([["created"], ["settled web ready"], ["settled web progressing"]]);
  });

  test("is a reason when it settles later in the same run", async (context) => {
    const { runs, ran } = await afterFirstRun(context, async (run, box) => {
      await run.client.apply(pod("web"));
      await get(run, pod("web"));
      await setStatus(box, pod("web"), READY);
    });
    await ran("a", 2);
    context.expect(runs.map(newsOf)).toEqual([["created"], ["settled web ready"]]);
  });

  test("is that of a workload too, when it looked at pods", async (context) => {
    const pods = { apiVersion: "v1", kind: "Pod" };
    const { box, ran } = await afterFirstRun(context, async (run) => {
      await run.client.apply(deployment("web"));
      await run.client.list(pods);
    });
    const made = await until("a pod", async () => (await client.list({ ...pods, namespace: box.namespace }))[0]);
    await setStatus(box, { ...made, ...pods }, READY);
    context.expect(newsOf(await ran("a", 2))).toEqual(["settled web ready"]);
  });

  test("counts with any change where its kind has no rule, but for the run's own", async (context) => {
    let count = 0;
    const { box, runs, ran, ignored } = await afterFirstRun(context, async (run, box) => {
      await run.client.apply(part("db"));
      await get(run, part("db"));
      await setStatus(box, part("db"), { visits: ++count }, run.client);
    });
    await ignored("a", "own-write");
    await setStatus(box, part("db"), { phase: "Restoring" });
    await ran("a", 2);
    await ignored("a", "own-write", 2);
    context.expect(runs.map(newsOf)).toEqual([["created"], ["settled db"]]);
  });
});

describe.concurrent("the status of a dependent is no reason", () => {
  const look = (run) => run.client.apply(pod("web")).then(() => get(run, pod("web")));
  const status = { ignoreChanges: [{ kind: "Pod", paths: ["status"] }] };

  test.for([
    ["that the run only wrote", (run) => run.client.apply(pod("web"))],
    ["that it read in order to write it", (run) => explained(run, "write", () => look(run), [])],
    ["that it looked at, and then waited for", (run) => look(run).then(() => explained(run, "wait", () => look(run)))],
    ["when it looked at another of its kind", (run) => run.client.apply(pod("web")).then(() => get(run, pod("db")))],
    ["with rerunOnStatus: never", look, { rerunOnStatus: "never" }],
    ["for a plugin that has not asked", look, { rerunOnStatus: undefined }],
    ["where ignoreChanges names it", look, status],
  ])("%s", async ([, script, watch], context) => {
    const { box, runs, ignored } = await afterFirstRun(context, script, watch);
    await setStatus(box, pod("web"), READY);
    await setStatus(box, pod("web"), UNREADY);
    await ignored("a", "status-only", 2);
    context.expect(runs).toHaveLength(1);
  });
});

describe.concurrent("the end of a Job", () => {
  test.for([
    ["only wrote it", (run) => run.client.apply(job("backup"))],
    ["waited for its start", (run) => explained(run, "wait", () => run.client.apply(job("backup")))],
  ])("is one reason for a run that %s", async ([, script], context) => {
    const { box, runs, ran, ignored } = await afterFirstRun(context, script);
    await setStatus(box, job("backup"), completed());
    await ran("a", 2);
    await setStatus(box, job("backup"), { ready: 0 });
    await ignored("a", "status-only");
    context.expect(runs.map(newsOf)).toEqual([["created"], ["settled backup completed"]]);
  });

  test.for([
    ["did not see it", false, 2],
    ["saw it", true, 1],
  ])("during a run that %s", async ([, waits, count], context) => {
    const { box, runs, ran, ignored } = await afterFirstRun(context, async (run, box) => {
      const { status } = await run.client.apply(job("backup"));
      if (!status.succeeded) await setStatus(box, job("backup"), completed());
      if (waits) await explained(run, "wait", () => get(run, job("backup")));
    });
    await ran("a", count);
    await setStatus(box, job("backup"), { ready: 0 });
    await ignored("a", "status-only", 2);
    context.expect(runs).toHaveLength(count);
  });
});

test.concurrent("a run that has watched its Job to the end, as kubectl and helm do, has waited for it", async (context) => {
  const { box, runs, ignored } = await afterFirstRun(context, async (run, box) => {
    const { metadata } = await run.client.apply(job("backup"));
    const query = `watch=1&fieldSelector=metadata.name=backup&resourceVersion=${metadata.resourceVersion}`;
    const { body } = await run.client.transport({
      method: "GET",
      path: `/apis/batch/v1/namespaces/${box.namespace}/jobs?${query}`,
    });
    await Promise.all([setStatus(box, job("backup"), completed()), once(body, "data")]);
    await once(body.destroy(), "close");
  });
  await setStatus(box, job("backup"), { ready: 0 });
  await ignored("a", "status-only", 2);
  context.expect(runs).toHaveLength(1);
});

test.concurrent("with rerunOnStatus: any, each change of a status is a reason", async (context) => {
  const script = (run) => run.client.apply(pod("web"));
  const { box, ran } = await afterFirstRun(context, script, { rerunOnStatus: "any" });
  await setStatus(box, pod("web"), UNREADY);
  context.expect((await ran("a", 2)).reasons).toMatchObject([{ type: "dependent", paths: ["status"] }]);
});

test.concurrent("what runs looked at is known after a restart with startup: changed", async (context) => {
  const box = await admitPods(await sandbox(kind));
  const script = async (run) => {
    const manifest = nameOf(run).startsWith("job") ? job(nameOf(run)) : pod(nameOf(run));
    await run.client.apply(manifest);
    if (nameOf(run).startsWith("looked")) await get(run, manifest);
  };
  const setup = { script, watch: { rerunOnStatus: "settled", startup: "changed" } };
  const quiet = ["looked-progress", "looked-later", "wrote", "wrote-later", "job-later"];
  const names = ["looked-ready", "job-ended", ...quiet];
  const first = await operate(context, box, setup);
  await Promise.all(names.map((name) => box.create(name).then(() => first.ran(name))));
  await first.operator.stop();
  await Promise.all(["looked-ready", "wrote"].map((name) => setStatus(box, pod(name), READY)));
  await setStatus(box, pod("looked-progress"), UNREADY);
  await setStatus(box, job("job-ended"), completed());

  const { runs, ran, ignored } = await operate(context, box, setup);
  await Promise.all([ran("looked-ready"), ran("job-ended"), ...quiet.map((name) => ignored(name, "startup"))]);
  await Promise.all(["looked-later", "wrote-later"].map((name) => setStatus(box, pod(name), READY)));
  await setStatus(box, job("job-later"), completed());
  await Promise.all([ran("looked-later"), ran("job-later"), ignored("wrote-later", "status-only")]);
  context
    .expect(runs.map((run) => `${nameOf(run)} ${run.reasons[0].type}`).sort())
    .toEqual(["job-ended downtime", "job-later settled", "looked-later settled", "looked-ready downtime"]);
});

test.concurrent("a dependent outside the watched namespaces gets one warning", async (context) => {
  const { namespace } = await admitPods(await sandbox(kind));
  const elsewhere = (name) => ({ ...pod(name), metadata: { name, namespace } });
  const script = (run) => Promise.all(["one", "two"].map((name) => run.client.apply(elsewhere(name))));
  const { warnings } = await afterFirstRun(context, script);
  context.expect(warnings()).toEqual([context.expect.stringContaining(`The namespace ${namespace} is not watched`)]);
});
