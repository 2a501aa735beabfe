import { createHash } from "node:crypto";
import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { createServer } from "node:https";
import type { TestContext } from "vitest";
import { makeCertificate } from "../../../packages/core/test/support/certificate.ts";
import { client, until } from "../support/cluster.ts";

const WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";

/**
 * A pod named `web` on a node whose kubelet is this process, since the control plane runs no containers. Its log stays
 * open for the test to write to. Its exec and port-forward answer each WebSocket frame of standard input on standard output.
 */
export async function podOnFakeKubelet(context: TestContext, namespace: string) {
  const logs: ServerResponse[] = [];
  const server = createServer(await makeCertificate(), (_, response) => {
    response.write("first line\n");
    logs.push(response);
  });
  server.on("upgrade", ({ headers }, socket) => {
    const accept = createHash("sha1")
      .update(headers["sec-websocket-key"] + WEBSOCKET_GUID)
      .digest("base64");
    const answer = ["HTTP/1.1 101 Switching Protocols", "Upgrade: websocket", "Connection: Upgrade"];
    socket.write(
      [...answer, `Sec-WebSocket-Accept: ${accept}`, "Sec-WebSocket-Protocol: v4.channel.k8s.io", "", ""].join("\r\n"),
    );
    socket.on("error", () => {});
    socket.once("data", (frame: Buffer) => {
      const text = frame
        .subarray(6)
        .map((byte, index) => byte ^ frame[2 + (index % 4)])
        .subarray(1);
      socket.end(Buffer.concat([Buffer.from([0x82, text.length + 1, 1]), text]));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const node = { apiVersion: "v1", kind: "Node", name: namespace };
  const status = {
    addresses: [{ type: "InternalIP", address: "127.0.0.1" }],
    daemonEndpoints: { kubeletEndpoint: { Port: server.address().port } },
  };
  await client.create({ ...node, name: undefined, metadata: { name: node.name }, status });
  await until("the service account", () =>
    client.get({ apiVersion: "v1", kind: "ServiceAccount", namespace, name: "default" }),
  );
  const spec = { nodeName: node.name, containers: [{ name: "web", image: "nginx:1.27" }] };
  await client.create({ apiVersion: "v1", kind: "Pod", metadata: { name: "web", namespace }, spec });
  context.onTestFinished(async () => {
    await client.delete(node);
    server.close().closeAllConnections();
  });
  return { logs };
}
