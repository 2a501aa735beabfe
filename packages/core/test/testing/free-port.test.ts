import { expect, test } from "vitest";
import { freePort } from "../../src/testing/control-plane/free-port.ts";

test("no port is handed out twice", async () => {
  // By chance alone, 500 of 15,000 would all differ once in 4,000 times.
  const ports = [];
  for (let i = 0; i < 500; i++) ports.push(await freePort());
  expect(new Set(ports).size).toBe(500);
});
