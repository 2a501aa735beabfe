import { defineConfig } from "vitest/config";

// Tests import the packages' sources, so that only those that start the bundle need a build.
const fromSource = { resolve: { conditions: ["@coxswain/source", "node"] } };

export default defineConfig({
  ssr: fromSource,
  test: {
    projects: [
      {
        extends: true,
        test: { name: "unit", include: ["{packages,apps}/*/test/**/*.test.ts"], testTimeout: 60_000 },
      },
      {
        extends: true,
        test: { name: "e2e", include: ["test/e2e/**/*.test.ts"], testTimeout: 180_000, hookTimeout: 180_000 },
      },
    ],
  },
});
