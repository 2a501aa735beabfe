import { SecretMask, silentLogger } from "@coxswain/core";
import { until } from "@coxswain/core/testing";
import { expect, test, vi } from "vitest";
import { InlineConsole } from "../src/invoke/inline-console.ts";
import { createInlineExecutor } from "../src/invoke/inline-executor.ts";
import { TIME_LIMITS } from "../src/invoke/time-limits.ts";
import { loadHandler } from "../src/load/load-handler.ts";
import { project } from "./project.ts";

test("blocking is warned of, and a handler that ignores its signal is abandoned", async () => {
  const warn = vi.fn();
  const reconcile = () => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
    return new Promise(() => {});
  };
  const limits = { ...TIME_LIMITS, lagging: 30, cancelled: 10 };
  const executor = createInlineExecutor({ reconcile }, { ...silentLogger, warn }, limits);
  const result = await executor.execute({ object: { metadata: {} } }, {}, AbortSignal.abort());
  expect(result.failure?.message).toMatch(/abandoned/);
  await until("a warning", () => warn.mock.calls[0]?.[0].includes("the event loop stood still"));
  executor.close();
});

test("a file's console hides the run's Secrets, also after the run, and its lines keep their numbers", async () => {
  const file = project({
    "h.ts": `#!/usr/bin/env node
      export default { reconcile({ spec }) {
        console.error("now", spec.password);
        setTimeout(() => console.error("later", spec.password));
        throw new Error("no");
      } };`,
  });
  const secrets = new SecretMask();
  secrets.add({ stringData: { password: "open-sesame" } });
  const output = new InlineConsole();
  const executor = createInlineExecutor(await loadHandler(file, output.open), silentLogger, TIME_LIMITS, output);
  using write = vi.spyOn(process.stderr, "write").mockReturnValue(true);

  const object = { metadata: {}, spec: { password: "open-sesame" } };
  const result = await executor.execute({ object }, { mask: secrets.apply, log() {} }, new AbortController().signal);
  expect(result.failure?.message).toBe("no (h.ts:5)");
  await until("both lines", () => write.mock.calls.length === 2);
  expect(write.mock.calls.join("")).toBe("now ********\nlater ********\n");
  executor.close();
});
