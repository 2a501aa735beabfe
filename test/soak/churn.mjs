import { setTimeout as sleep } from "node:timers/promises";

/** Edits, replaces and disturbs `count` resources, one each `interval`, until the signal. Resolves to how many times. */
export async function churn({ client, type, count, interval, random, signal }) {
  const { apiVersion, kind, namespace } = type;
  let serial = 0;
  // No name comes twice, so whatever the operator keeps for a name adds up.
  const create = async () => {
    const name = `${kind.toLowerCase()}-${serial++}`;
    await client.create({ apiVersion, kind, metadata: { name, namespace }, spec: { value: `v${serial}` } });
    return name;
  };
  const names = await Promise.all(Array.from({ length: count }, create));
  const ref = (slot) => ({ apiVersion, kind, namespace, name: names[slot] });
  const dependent = (slot) => ({ ...ref(slot), apiVersion: "v1", kind: "ConfigMap" });
  const edit = (slot) => client.patch(ref(slot), { spec: { value: `v${serial++}` } });
  const actions = [
    edit,
    edit,
    (slot) => client.patch(dependent(slot), { data: { value: "drift" } }),
    (slot) => client.delete(dependent(slot)),
    async (slot) => {
      await client.delete(ref(slot));
      names[slot] = await create();
    },
  ];

  let changes = 0;
  while (!signal.aborted) {
    try {
      await actions[random(actions.length)](random(count));
      changes++;
    } catch {
      // The API server is being restarted, or the dependent is not there yet.
    }
    await sleep(interval);
  }
  return changes;
}
