// Keeps a control plane running, so that end-to-end tests need not start one each time.
import { fileURLToPath } from "node:url";
import { createJiti } from "jiti";

// From the sources, so that it needs no build.
const alias = { "@coxswain/watches": fileURLToPath(new URL("../packages/watches/src/index.ts", import.meta.url)) };
const jiti = createJiti(import.meta.url, { alias });
const { ControlPlane } = await jiti.import("../packages/core/src/testing/index.ts");
const plane = await ControlPlane.start({ controllers: true, binDir: ".tools/bin" });
console.log(`export COXSWAIN_TEST_KUBECONFIG=${plane.kubeconfig}`);
