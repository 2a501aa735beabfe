import { Client } from "@coxswain/core";
import { refOf } from "@coxswain/core/objects";
import { nameOf } from "./mirror.mjs";

/** Those that a role is most sure to put back come first. */
const DRIFTING = ["Service", "Deployment", "ConfigMap", "StatefulSet"];

/** What begins each phase, in their order. Each gets the trial of `record.mjs`. */
export const PHASES = {
  async create(trial) {
    trial.samples = await trial.plane.install(trial.project.samples, trial.project.namespace);
  },
  rollout: (trial) => trial.releasePods(),
  edit(trial) {
    const [sample] = trial.samples;
    const { edit = inventEdit(sample) } = trial.settings;
    return takeSteps(trial, Array.isArray(edit) ? edit : [{ ...refOf(sample), patch: edit }]);
  },
  async drift(trial) {
    return takeSteps(trial, trial.settings.drift ?? inventDrift(await trial.mirror.readChanges()));
  },
  restart: (trial) => trial.restartOperator(),
  async delete({ plane, samples }) {
    for (const sample of samples) await plane.client.delete(refOf(sample));
  },
};

async function takeSteps({ plane, project: { namespace }, samples }, steps) {
  // Under a name of its own, so that no reason gives Coxswain as the author of an edit.
  const sign = (request) => ({ ...request, headers: { ...request.headers, "user-agent": "compare" } });
  const client = new Client((request) => plane.client.transport(sign(request)));
  for (const step of steps) {
    if (typeof step === "function") await step({ plane, client, namespace, samples });
    else if (step.patch) await client.patch({ namespace, ...step }, step.patch);
    else if (!(await client.delete({ namespace, ...step }))) throw new Error(`there is no ${step.kind} ${step.name}`);
  }
}

function inventEdit({ spec = {} }) {
  const [key, value] = Object.entries(spec).find(([, value]) => Number.isInteger(value)) ?? [];
  return { spec: key ? { [key]: value + 1 } : { edited: true } };
}

function inventDrift(objects) {
  const owned = objects.filter(({ metadata }) => metadata.ownerReferences);
  owned.sort((a, b) => nameOf(a).localeCompare(nameOf(b)));
  const victim = DRIFTING.flatMap((kind) => owned.filter((object) => object.kind === kind))[0];
  if (!victim) throw new Error('the operator owns nothing that could be deleted; give the setting "drift"');
  return [{ ...refOf(victim), delete: true }];
}
