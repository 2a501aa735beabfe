import { cp } from "node:fs/promises";
import { defineConfig } from "tsup";

export default defineConfig({
  entry: { cli: "src/cli.ts", "handler-thread": "../../packages/runner-js/src/thread/main.ts" },
  format: "esm",
  target: "node20",
  clean: true,
  // Each command and each runner is a chunk, loaded when it is needed.
  splitting: true,
  noExternal: [/./],
  removeNodeProtocol: false,
  // Bundled CommonJS still calls require() for Node's own modules.
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  },
  esbuildOptions(options) {
    options.conditions = ["@coxswain/source"];
  },
  async onSuccess() {
    const filter = (path: string) => !path.endsWith("__pycache__");
    await cp("../../packages/runner-ansible/python", "dist/python", { recursive: true, filter });
    await cp("templates", "dist/templates", { recursive: true });
  },
});
