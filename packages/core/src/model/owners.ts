import { groupKindOf, type KubeObject, keyOf, type Metadata, type TypeRef } from "../kube/objects.ts";

/** A resource that an object depends on. */
export interface Owner {
  key: string;
  /** Undefined when the object names its owner in annotations. */
  uid?: string;
}

export type OwnerMark = Pick<Metadata, "ownerReferences" | "annotations">;

const OWNER_NAME = "operator-sdk/primary-resource";
const OWNER_TYPE = "operator-sdk/primary-resource-type";
const OWNED = "coxswain/owned";

/**
 * The owners of one kind, marked in either way. They go by name: what a deleted resource left behind still concerns
 * its successor, which must learn when the garbage collector takes it.
 */
export function ownersOf({ metadata }: KubeObject, type: TypeRef): Owner[] {
  const groupKind = groupKindOf(type);
  const { namespace } = metadata;
  const owners: Owner[] = (metadata.ownerReferences ?? [])
    .filter((reference) => groupKindOf(reference) === groupKind)
    // A reference does not say whether its kind is namespaced. Only one of the two keys can belong to a resource.
    .flatMap(({ name, uid }) => [{ key: name, uid }, ...(namespace ? [{ key: keyOf({ name, namespace }), uid }] : [])]);
  const { [OWNER_NAME]: name, [OWNER_TYPE]: annotatedType } = metadata.annotations ?? {};
  if (name && annotatedType?.replace(/\.$/, "") === groupKind) owners.push({ key: name.replace(/^\//, "") });
  return owners;
}

/** Whether `object` is marked as a dependent of this very `resource`, by an owner reference or by annotations. */
export function isOwnedBy(object: KubeObject, resource: KubeObject): boolean {
  return isAmong(ownersOf(object, resource), resource);
}

export function isAmong(owners: readonly Owner[], { metadata }: KubeObject): boolean {
  return owners.some(({ key, uid = metadata.uid }) => key === keyOf(metadata) && uid === metadata.uid);
}

/** What to add to the metadata of an object in `namespace` to make it a dependent of `owner`. */
export function markFor(owner: KubeObject, namespace: string | undefined, written: Partial<Metadata>): OwnerMark {
  const { apiVersion, kind, metadata } = owner;
  const { name, uid } = metadata;
  // Kubernetes collects an object whose reference crosses namespaces at once.
  if (metadata.namespace && metadata.namespace !== namespace) {
    return { annotations: { [OWNER_NAME]: keyOf(metadata), [OWNER_TYPE]: groupKindOf(owner) } };
  }
  const isThere = written.ownerReferences?.some((reference) => reference?.uid === uid);
  return isThere ? {} : { ownerReferences: [{ apiVersion, kind, name, uid }] };
}

export function refusesOwner({ annotations }: Partial<Metadata>): boolean {
  return annotations?.[OWNED] === "false";
}
