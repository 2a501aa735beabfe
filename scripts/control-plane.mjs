// Keeps a control plane running, so that end-to-end tests need not start one each time.
import { createJiti } from "jiti";

const jiti = createJiti(import.meta.url);
const { ControlPlane } = await jiti.import("../packages/core/src/testing/index.ts");
const plane = await ControlPlane.start({ controllers: true, binDir: ".tools/bin" });
console.log(`export COXSWAIN_TEST_KUBECONFIG=${plane.kubeconfig}`);
