import { defineHandler } from "@coxswain/runner-js";

export default defineHandler({
  async reconcile({ spec, apply, status }) {
    // The monotonic clock is the same for all processes of a machine.
    const calledAt = String(process.hrtime.bigint());
    await apply({ apiVersion: "v1", kind: "ConfigMap", data: { text: String(spec.text) } });
    status({ ready: true, calledAt });
  },
});
