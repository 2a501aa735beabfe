// Copies `spec.value` to a ConfigMap, and notes the start and end of each run in the file that LEDGER names.
import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const { LEDGER } = process.env;

async function noted({ object: { metadata }, spec, reasons, signal }, work) {
  const { name, uid, deletionTimestamp } = metadata;
  const run = { pid: process.pid, name, uid, value: spec.value, finalizing: Boolean(deletionTimestamp) };
  const note = (entry) => appendFileSync(LEDGER, `${JSON.stringify({ ...run, ...entry, at: Date.now() })}\n`);
  note({ event: "start", reasons: reasons.map(({ type }) => type) });
  try {
    if (spec.wait) await sleep(spec.wait, undefined, { signal });
    // A run that is held ignores its signal until it is let go, as a careless handler would.
    while (existsSync(`${LEDGER}.hold.${name}`)) await sleep(25);
    await work();
    note({ event: "end", ok: true });
  } catch (error) {
    note({ event: "end", ok: false, error: error.message });
    throw error;
  }
}

export default {
  reconcile: (context) =>
    noted(context, () =>
      context.apply({ apiVersion: "v1", kind: "ConfigMap", data: { value: String(context.spec.value) } }),
    ),
  finalize: (context) =>
    noted(context, () => context.delete({ apiVersion: "v1", kind: "ConfigMap", name: context.name })),
};
