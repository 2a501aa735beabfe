import { existsSync } from "node:fs";
import { type Manifest, readManifests } from "@coxswain/core";
import { typeOf } from "@coxswain/core/objects";
import type { Gvk } from "@coxswain/watches";

const DEFINITION_PLACES = ["config/crd/bases", "crds", "crd.yaml"];
const SAMPLE_PLACES = ["config/samples", "samples", "sample.yaml"];

export interface Definition extends Manifest {
  spec: {
    group: string;
    names: { kind: string; plural: string };
    versions: {
      name: string;
      served: boolean;
      subresources?: { status?: object };
      schema?: { openAPIV3Schema?: Schema };
    }[];
  };
}

interface Schema {
  type?: string;
  properties?: Record<string, Schema | null>;
  "x-kubernetes-preserve-unknown-fields"?: boolean;
}

/** The project's CRDs, from operator-sdk's layout or a flat one. */
export async function readDefinitions(): Promise<Definition[]> {
  const manifests = await readAll(DEFINITION_PLACES);
  return manifests.filter((manifest): manifest is Definition => manifest.kind === "CustomResourceDefinition");
}

export const readSamples = (): Promise<Manifest[]> => readAll(SAMPLE_PLACES);

/** For a path from the project's root. */
export const isManifestFile = (path: string): boolean =>
  [...DEFINITION_PLACES, ...SAMPLE_PLACES].some((place) => `${path}/`.startsWith(`${place}/`));

async function readAll(places: string[]): Promise<Manifest[]> {
  return (await Promise.all(places.filter((place) => existsSync(place)).map(readManifests))).flat();
}

export function definitionOf({ group, kind }: Gvk, definitions: Definition[]): Definition | undefined {
  return definitions.find(({ spec }) => spec?.group === group && spec.names?.kind === kind);
}

export const isOfKind = ({ apiVersion, kind }: Manifest, gvk: Gvk): boolean =>
  kind === gvk.kind && apiVersion === typeOf(gvk).apiVersion;
