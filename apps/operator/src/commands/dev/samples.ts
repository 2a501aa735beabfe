import { type KubeObject, type Manifest, refOf } from "@coxswain/core";
import type { Cluster } from "@coxswain/core/testing";
import { isOfKind, readSamples } from "../../project/manifests.ts";
import { paintFor } from "../../terminal.ts";
import { nameOf, renderExplanation } from "../why/render.ts";
import { firstRun, madeFor } from "./first-runs.ts";
import type { OperatorProcess } from "./operator-process.ts";
import { type Session, say } from "./session.ts";

/** Creates the samples, and shows each one's first run and what that made. Resolves to whether all succeeded. */
export async function showSamples(session: Session, operator: OperatorProcess): Promise<boolean> {
  const { cluster, watches, kubectl } = session;
  const paint = paintFor(process.stdout);
  const kind = watches.find(({ enabled }) => enabled)?.kind.toLowerCase() ?? "crd";
  const invite = () => say(`play along:  ${kubectl} get ${kind} -A`);
  // Now, for those whose first run fails or takes minutes, and again when the log has scrolled it away.
  invite();
  await operator.ready();
  const samples = watched(await installSamples(cluster), session);
  if (samples.length === 0) throw new Error("config/samples/, samples/ and sample.yaml hold nothing of a watched kind");

  let succeeded = true;
  for (const sample of samples) {
    const explanation = await firstRun(refOf(sample), cluster.client, operator);
    const made = (await madeFor(sample, cluster.client, operator)).map((object) => `  ${nameOf(refOf(object))}`);
    const owns = made.length > 0 ? ["", paint("bold", "It owns"), ...made] : [];
    console.log(["", renderExplanation(explanation, Date.now(), paint), ...owns, ""].join("\n"));
    succeeded &&= explanation.runs.every(({ result }) => result === "succeeded" || result === "running");
  }
  invite();
  return succeeded;
}

/** After a save. What the user has done to the samples in the cluster stays, unless `reapply` is set. */
export async function rerunSamples(session: Session, operator: OperatorProcess, reapply: boolean): Promise<void> {
  const { cluster } = session;
  await operator.ready();
  if (reapply) await installSamples(cluster);
  for (const sample of watched(await readSamples(), session)) {
    const stored = await cluster.client.get(refOf(sample));
    if (stored) await firstRun(refOf(stored), cluster.client, operator);
  }
}

function watched<Sample extends Manifest | KubeObject>(samples: Sample[], { watches }: Session): Sample[] {
  return samples.filter((sample) => watches.some((watch) => watch.enabled && isOfKind(sample, watch)));
}

async function installSamples(cluster: Cluster) {
  // operator-sdk scaffolds a sample with an empty `spec:`, which an apply refuses.
  const samples = (await readSamples()).map((sample) => ({ ...sample, spec: sample.spec ?? undefined }));
  const type = { apiVersion: "v1", kind: "Namespace" };
  for (const name of new Set(samples.flatMap(({ metadata }) => metadata.namespace ?? []))) {
    if (!(await cluster.client.get({ ...type, name }))) await cluster.client.create({ ...type, metadata: { name } });
  }
  return cluster.install(samples);
}
