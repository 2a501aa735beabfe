import { dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { z } from "zod";

const object = z.looseObject({ apiVersion: z.string(), kind: z.string(), metadata: z.looseObject({}) });
/** Files and folders, from the project's folder, or objects. A folder with a kustomization is built. */
const sources = z.array(z.union([z.string(), object]));
const ref = { apiVersion: z.string(), kind: z.string(), name: z.string(), namespace: z.string().optional() };
const callback = z.custom((value) => typeof value === "function", "expected a function");
/** A function gets `{ plane, client, namespace, samples }`. */
const step = z.union([
  z.strictObject({ ...ref, patch: z.looseObject({}) }),
  z.strictObject({ ...ref, delete: z.literal(true) }),
  callback,
]);

const Settings = z.strictObject({
  /** Where the CRDs, the RBAC and the Deployment are, or a ClusterServiceVersion that holds them. */
  manifests: sources.optional(),
  /** What else the cluster needs beforehand: others' CRDs, Secrets, a storage class. */
  extra: sources.default([]),
  samples: sources.optional(),
  /** That of the operator, and of whatever names none. Default: the Deployment's. */
  namespace: z.string().optional(),
  /** An empty folder in which the project is laid out, for one that needs to be in /opt/ansible. */
  home: z.string().optional(),
  /** Is called with the home once the project is in it, to do what its Dockerfile does besides. */
  layOut: callback.optional(),
  /** On top of the Deployment's. */
  env: z.record(z.string(), z.string()).default({}),
  args: z.array(z.string()).default([]),
  /** A merge patch of the first sample, or steps. Default: a number of its spec grows by one. */
  edit: z.union([z.array(step), z.looseObject({})]).optional(),
  /** Default: one of the objects that the operator made is deleted. */
  drift: z.array(step).optional(),
  /** The options of the simulated pods, such as the answers to exec. */
  pods: z.looseObject({}).default({}),
  /** Whether pods stay pending until the rollout. */
  hold: z.boolean().default(true),

  /** Seconds without a run or a change that end a phase; three times as many if it has had no run, or one failed. */
  quiet: z.number().positive().default(8),
  /** Seconds without a change after which a run is taken to wait for the pods that are held. */
  patience: z.number().positive().default(90),
  /** A phase ends once it has had more runs than this. Default: five for each sample. */
  maxRuns: z.int().positive().optional(),
  /** A phase ends after this many seconds. */
  timeout: z.number().positive().default(900),

  /** Differences that do not count. They are matched against `Kind namespace/name path`. */
  ignore: z.array(z.strictObject({ match: z.instanceof(RegExp), why: z.string() })).default([]),
  /** Text that is generated, wherever it occurs. */
  mask: z.array(z.instanceof(RegExp)).default([]),
  /** The keys of Secrets whose values may be generated. */
  generatedKeys: z.instanceof(RegExp).default(/pass|secret|token|key|crt|cert/i),
});

/** Reads the default export of a module, and fills in the defaults. */
export async function loadSettings(file) {
  const given = file ? (await import(pathToFileURL(file))).default : {};
  const { data, error } = Settings.safeParse(given);
  if (error) throw new Error(`${file}:\n${z.prettifyError(error)}`);
  return { ...data, home: data.home && resolve(dirname(file), data.home) };
}
