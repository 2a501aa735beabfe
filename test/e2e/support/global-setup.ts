import { ControlPlane } from "@coxswain/core/testing";

/** Starts the control plane that all end-to-end files share, unless one is given. */
export default async function setup() {
  if (process.env.COXSWAIN_TEST_KUBECONFIG) return;
  const plane = await ControlPlane.start({ controllers: true });
  process.env.COXSWAIN_TEST_KUBECONFIG = plane.kubeconfig;
  return () => plane.stop();
}
