// Stands in for the built entry of this name when the package runs from its sources.
import { createJiti } from "jiti";

await createJiti(import.meta.url).import("./main.ts");
