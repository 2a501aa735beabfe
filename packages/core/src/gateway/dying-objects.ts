import { idOf, type ObjectRef } from "../kube/objects.ts";

export interface DyingObject {
  ref: ObjectRef;
  uid: string;
  isDependent: boolean;
}

/**
 * The objects that one run counts on although they are being deleted. A role that deletes a claim and applies it again
 * finds the old one, which a finalizer holds, and is content. Somebody must run it again when that one goes.
 *
 * A run counts on an object when it writes it or gets it by name, and no longer once it has seen it gone. A list does
 * not count: a role that deletes a pod and then lists others would run for ever.
 */
export class DyingObjects {
  readonly #byId = new Map<string, DyingObject & { wasWritten: boolean }>();

  all(): Iterable<DyingObject> {
    return this.#byId.values();
  }

  add(object: DyingObject, how: "read" | "written"): void {
    const id = idOf(object.ref);
    this.#byId.set(id, { ...object, wasWritten: how === "written" || this.#byId.get(id)?.wasWritten === true });
  }

  /** The run has made the object anew, or wants it deleted. */
  settle(ref: ObjectRef): void {
    if (this.#byId.size > 0) this.#byId.delete(idOf(ref));
  }

  /** The run has found the object missing, or watches for that as `kubectl delete` does. So its reads were a wait. */
  waitedFor(ref: ObjectRef): void {
    if (!this.#byId.get(idOf(ref))?.wasWritten) this.settle(ref);
  }
}
