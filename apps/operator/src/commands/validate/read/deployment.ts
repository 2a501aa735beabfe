import { join } from "node:path";
import { type ManifestFiles, parseObjects } from "./manifests.ts";
import { readText, type YamlNode } from "./yaml-node.ts";

const OVERLAY = "config/default";
const POD = ["spec", "template", "spec"];
const OPERATOR_FLAGS = /^--(?:watches-file|leader-elect|enable-leader-election|ansible-|compat)/;
const OPERATOR_VARIABLES = /^(?:ANSIBLE_|WATCH_NAMESPACE$|OPERATOR_NAME$|COXSWAIN_)/;

/** How the project's manifests start the operator. A value that is not given has the position of its parent. */
export interface OperatorDeployment {
  container: YamlNode;
  /** Those of `run`. */
  args: YamlNode[];
  /** Each entry of the container's `env`, by name. */
  env: Map<string, YamlNode>;
  memoryLimit: YamlNode;
  gracePeriod: YamlNode;
  account: string;
  /** The ClusterServiceVersion's `install.spec`, if the Deployment is in one. */
  install?: YamlNode;
}

/** Finds the operator among the Deployments, or else in a ClusterServiceVersion, which is mostly made from those. */
export async function findDeployments(manifests: ManifestFiles): Promise<OperatorDeployment[]> {
  const patches = await readPatches(manifests);
  // One without a selector is a patch.
  const whole = manifests.find("Deployment").filter((object) => object.at("spec", "selector").exists);
  const plain = whole.flatMap((object) => describe(object, object.position.file.startsWith("config") ? patches : []));
  if (plain.length > 0) return plain;
  return manifests.find("ClusterServiceVersion").flatMap((object) => {
    const install = object.at("spec", "install", "spec");
    return install
      .at("deployments")
      .items.flatMap((item) => describe(item, []).map((found) => ({ ...found, install })));
  });
}

function describe(deployment: YamlNode, patches: YamlNode[]): OperatorDeployment[] {
  const containers = deployment.at(...POD, "containers").items;
  const container = containers.find(isOperator);
  if (!container) return [];
  const isNamesake = (a: YamlNode, b: YamlNode, ...path: string[]) => a.at(...path).text === b.at(...path).text;
  const merged = patches.filter(
    (patch) => patch.at("kind").text === "Deployment" && isNamesake(patch, deployment, "metadata", "name"),
  );
  const pods = [deployment, ...merged].map((object) => object.at(...POD));
  const layers = pods.flatMap((pod) =>
    pod.at("containers").items.filter((each) => isNamesake(each, container, "name")),
  );
  const added = (list: string) =>
    findAdded(patches, `/${POD.join("/")}/containers/${containers.indexOf(container)}/${list}/`);

  const words = [...lastGiven(layers, "command").items, ...lastGiven(layers, "args").items, ...added("args")];
  const variables = [...layers.flatMap((layer) => layer.at("env").items), ...added("env")];
  const firstFlag = words.findIndex(({ text }) => text.startsWith("--") && text !== "--");
  return [
    {
      container,
      args: firstFlag < 0 ? [] : words.slice(firstFlag),
      env: new Map(variables.map((variable) => [variable.at("name").text, variable])),
      memoryLimit: lastGiven(layers, "resources", "limits", "memory"),
      gracePeriod: lastGiven(pods, "terminationGracePeriodSeconds"),
      account: lastGiven(pods, "serviceAccountName").text || "default",
    },
  ];
}

function isOperator(container: YamlNode): boolean {
  return (
    container.at("args").items.some(({ text }) => OPERATOR_FLAGS.test(text)) ||
    container.at("env").items.some((variable) => OPERATOR_VARIABLES.test(variable.at("name").text))
  );
}

function lastGiven(layers: YamlNode[], ...path: string[]): YamlNode {
  const values = layers.map((layer) => layer.at(...path));
  return values.findLast(({ exists }) => exists) ?? (values[0] as YamlNode);
}

/** What JSON patches add to a list. */
function findAdded(patches: YamlNode[], list: string): YamlNode[] {
  return patches
    .flatMap(({ items }) => items)
    .filter((operation) => operation.at("op").text === "add" && operation.at("path").text.startsWith(list))
    .map((operation) => operation.at("value"));
}

/** The files of patches in operator-sdk's overlay, which is where its scaffolds put flags. */
async function readPatches({ problems }: ManifestFiles): Promise<YamlNode[]> {
  const read = async (name: string) => parseObjects(await readText(join(OVERLAY, name)), join(OVERLAY, name), problems);
  const entries = (await read("kustomization.yaml")).flatMap((kustomization) =>
    ["patchesStrategicMerge", "patches", "patchesJson6902"].flatMap((key) => kustomization.at(key).items),
  );
  return (await Promise.all(entries.map((entry) => read(entry.text || entry.at("path").text)))).flat();
}
