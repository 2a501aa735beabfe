import { afterAll, vi } from "vitest";

// Unit test files share a process, so each leaves it as it found it.
afterAll(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
});
