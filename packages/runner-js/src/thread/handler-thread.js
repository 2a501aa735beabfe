// Stands in for the built entry of this name when the package runs from its sources.
import { fileURLToPath } from "node:url";
import { createJiti } from "jiti";

const objects = "@coxswain/core/objects";
const source = createJiti(import.meta.url).esmResolve(objects, { conditions: ["@coxswain/source"] });
await createJiti(import.meta.url, { alias: { [objects]: fileURLToPath(source) } }).import("./main.ts");
