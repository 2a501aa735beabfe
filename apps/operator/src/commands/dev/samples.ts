import { type KubeObject, refOf } from "@coxswain/core";
import type { Cluster } from "@coxswain/core/testing";
import { isOfKind, readDefinitions, readSamples } from "../../project/manifests.ts";
import { paintFor } from "../../terminal.ts";
import { nameOf, renderExplanation } from "../why/render.ts";
import { firstRun, madeFor } from "./first-runs.ts";
import type { OperatorProcess } from "./operator-process.ts";
import { type Session, say } from "./session.ts";

/** Creates the samples, and shows each one's first run and what that made. Resolves to whether all succeeded. */
export async function showSamples({ cluster, watches, kubectl }: Session, operator: OperatorProcess): Promise<boolean> {
  const paint = paintFor(process.stdout);
  await operator.ready();
  const samples = (await installSamples(cluster)).filter((sample) =>
    watches.some((watch) => watch.enabled && isOfKind(sample, watch)),
  );
  let succeeded = true;
  for (const sample of samples) {
    const explanation = await firstRun(sample, operator);
    const made = await madeFor(sample, cluster.client, operator);
    const owns =
      made.length > 0 ? ["", paint("bold", "It owns"), ...made.map((object) => `  ${nameOf(refOf(object))}`)] : [];
    console.log(["", renderExplanation(explanation, Date.now(), paint), ...owns, ""].join("\n"));
    succeeded &&= explanation.runs.every(({ result }) => result !== "failed");
  }
  say(`play along:  ${kubectl} get ${(samples[0] ?? watches[0])?.kind.toLowerCase() ?? "crd"} -A`);
  if (samples.length === 0)
    throw new Error("there is no sample of a watched kind in config/samples/, samples/ or sample.yaml");
  return succeeded;
}

export async function reinstall(cluster: Cluster): Promise<void> {
  await cluster.install(await readDefinitions());
  await installSamples(cluster);
}

async function installSamples(cluster: Cluster): Promise<KubeObject[]> {
  // operator-sdk scaffolds a sample with an empty `spec:`, which an apply refuses.
  const samples = (await readSamples()).map((sample) => ({ ...sample, spec: sample.spec ?? undefined }));
  for (const name of new Set(samples.flatMap(({ metadata }) => metadata.namespace ?? []))) {
    const namespace = { apiVersion: "v1", kind: "Namespace", name };
    if (!(await cluster.client.get(namespace)))
      await cluster.install({ ...namespace, name: undefined, metadata: { name } });
  }
  return cluster.install(samples);
}
