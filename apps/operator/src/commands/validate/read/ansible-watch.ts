import { typeOf } from "@coxswain/core/objects";
import type { Watch } from "@coxswain/watches";
import { type Definition, definitionOf } from "../../../project/manifests.ts";
import type { AnsibleFile, AnsibleFiles } from "./ansible-files.ts";
import type { ManifestFiles } from "./manifests.ts";
import type { Task } from "./tasks.ts";
import type { YamlNode } from "./yaml-node.ts";

/** A watch of a role or playbook, with all that the project has for it. */
export interface AnsibleWatch {
  watch: Watch;
  files: AnsibleFile[];
  tasks: Task[];
  samples: YamlNode[];
  definition?: Definition;
}

export async function readAnsibleWatch(
  watch: Watch,
  project: { ansibleFiles: AnsibleFiles; manifests: ManifestFiles; definitions: Definition[] },
): Promise<AnsibleWatch> {
  const files = await project.ansibleFiles.collect(watch);
  const { apiVersion } = typeOf(watch);
  return {
    watch,
    files,
    tasks: files.flatMap(({ tasks }) => tasks),
    samples: project.manifests.find(watch.kind).filter((object) => object.at("apiVersion").text === apiVersion),
    definition: definitionOf(watch, project.definitions),
  };
}

/** The name of the variable that holds the whole resource. */
export function objectVariableOf({ group, kind }: Watch): string {
  return `_${group}_${kind.toLowerCase()}`.replace(/[.-]/g, "_");
}
