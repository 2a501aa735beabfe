import { fileURLToPath } from "node:url";
import { ControlPlane } from "@coxswain/core/testing";

/** Starts the control plane that all end-to-end files share, unless one is given. */
export default async function setup() {
  if (process.env.COXSWAIN_TEST_KUBECONFIG) return;
  const binDir = fileURLToPath(new URL("../../../.tools/bin", import.meta.url));
  const plane = await ControlPlane.start({ controllers: true, binDir });
  process.env.COXSWAIN_TEST_KUBECONFIG = plane.kubeconfig;
  return () => plane.stop();
}
