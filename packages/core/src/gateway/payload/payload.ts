import type { Metadata } from "../../kube/objects.ts";

/** Only an apply is given a `uid`, and that is always JSON or YAML. */
export type Additions = Partial<Pick<Metadata, "ownerReferences" | "annotations" | "resourceVersion" | "uid">>;

/** The body of a write, in whichever encoding it came. */
export interface Payload {
  metadata: Partial<Metadata>;
  /** The body as data, where the encoding needs no schema for that. */
  content?: unknown;
  /** The body with more metadata, and all else as it was. */
  with(additions: Additions): Buffer | string;
}
