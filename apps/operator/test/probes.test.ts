import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { afterAll, expect, test } from "vitest";
import { serveProbes } from "../src/commands/run/probes.ts";

const { Request, Response } = globalThis;
const probes = await serveProbes({ host: "127.0.0.1", port: 0 }, () => ["a CRD", "a list"]);
afterAll(() => probes[Symbol.asyncDispose]());

test.each([
  ["GET", "/healthz", 200, "ok\n"],
  ["GET", "/healthz/?verbose", 200, "ok\n"],
  ["HEAD", "/healthz", 200, ""],
  ["POST", "/healthz", 200, "ok\n"],
  ["GET", "/readyz", 503, "a CRD\na list\n"],
  ["GET", "/healthz/ping", 200, "ok\n"],
  ["GET", "/healthz/healthz", 200, "ok\n"],
  ["GET", "/readyz/readyz", 503, "a CRD\na list\n"],
  ["GET", "/readyz?exclude=readyz", 200, "ok\n"],
  ["GET", "/healthz/other", 404, "try /healthz or /readyz\n"],
  ["GET", "/", 404, "try /healthz or /readyz\n"],
])("%s %s is answered with %i", async (method, path, status, body) => {
  const response = await fetch(`http://127.0.0.1:${probes.port}${path}`, { method });
  expect([response.status, await response.text()]).toEqual([status, body]);
});

test("a probe that names no host is answered", async () => {
  const socket = connect(probes.port, "127.0.0.1");
  socket.write("GET /healthz HTTP/1.0\r\n\r\n");
  expect(await text(socket)).toMatch(/^HTTP\/1\.1 200 .*ok\n$/s);
});

test("handlers keep Node's own Request and Response", () => {
  expect(globalThis.Request).toBe(Request);
  expect(globalThis.Response).toBe(Response);
});
