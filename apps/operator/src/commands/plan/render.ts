import { type KubeObject, refOf } from "@coxswain/core";
import { structuredPatch } from "diff";
import { stringify } from "yaml";
import { nameOf, type Paint, printable } from "../../terminal.ts";
import type { PlannedChange } from "./change.ts";
import type { Preview } from "./preview.ts";
import { hideSecrets } from "./secrets.ts";

const SET_BY_SERVER = ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"];
// It repeats the whole object, a Secret's values included.
const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

const LIMITS = `A dry run holds back only what goes through the run's Kubernetes access. Shell tasks, HTTP calls and files
were carried out for real, and are not shown. No controller reacts to a planned object, and lists do not include it.`;

export function renderPlan({ changes, omitted, mask }: Preview, paint: Paint): string {
  const text = (object?: KubeObject, earlier?: KubeObject) =>
    object ? stringify(hideSecrets(mask, withoutNoise(object), earlier), { lineWidth: 0, sortMapEntries: true }) : "";
  const counts = { create: 0, change: 0, delete: 0 };
  const sections = [...changes.values()].flatMap((change) => {
    const { before, after } = change;
    const object = after ?? before;
    const lines = diff(text(before), text(after, before), paint);
    if (!object || lines.length === 0) return [];
    counts[actionOf(change)]++;
    const note = change.unchecked ? " (builds on another planned change, so the server has not checked it)" : "";
    return [[paint("bold", `${actionOf(change)} ${nameOf(refOf(object))}`) + note, ...lines].join("\n")];
  });
  const summary = `${counts.create} to create, ${counts.change} to change, ${counts.delete} to delete.`;
  return [
    ...sections,
    ...[...omitted].map((request) => paint("yellow", `Not shown: ${printable(request)}.`)),
    paint("bold", sections.length > 0 ? summary : "No changes."),
    paint("dim", LIMITS),
  ].join("\n\n");
}

const actionOf = ({ before, after }: PlannedChange) => (before && after ? "change" : after ? "create" : "delete");

function withoutNoise(object: KubeObject): KubeObject {
  const { [LAST_APPLIED]: _, ...annotations } = object.metadata.annotations ?? {};
  const metadata = { ...object.metadata, annotations: Object.keys(annotations).length > 0 ? annotations : undefined };
  return { ...object, metadata: { ...metadata, ...Object.fromEntries(SET_BY_SERVER.map((key) => [key, undefined])) } };
}

function diff(before: string, after: string, paint: Paint): string[] {
  const { hunks } = structuredPatch("", "", before, after, "", "", { context: 3 });
  return hunks
    .flatMap(({ lines }, index) => (index > 0 ? [" ...", ...lines] : lines))
    .map((line) =>
      paint(line[0] === "+" ? "green" : line[0] === "-" ? "red" : "dim", printable(`${line[0]} ${line.slice(1)}`)),
    );
}
