import { PassThrough, type Readable } from "node:stream";
import type { WebSocket } from "ws";
import { messageOf } from "../../kube/api-error.ts";
import type { ExecResult } from "./options.ts";

/** Newest first. They differ only in that v5 can close a channel. */
export const EXEC_PROTOCOLS = ["v5.channel.k8s.io", "v4.channel.k8s.io"];

// The first byte of each message.
const CHANNEL = { stdin: 0, stdout: 1, stderr: 2, status: 3, close: 255 };
// Clients read a message whole, and client-go refuses a long one.
const LONGEST_MESSAGE = 32 * 1024;

/** Speaks Kubernetes' remote command protocol for one command. `search` says which streams the client wants. */
export async function serveExec(
  socket: WebSocket,
  search: URLSearchParams,
  answer: (command: string[], stdin?: Readable) => ExecResult | undefined | Promise<ExecResult | undefined>,
): Promise<void> {
  const wants = (stream: string) => search.get(stream) === "1";
  const stdin = new PassThrough();
  socket.on("message", (message: Buffer) => {
    if (message[0] === CHANNEL.stdin && stdin.writable) stdin.write(message.subarray(1));
    if (message[0] === CHANNEL.close && message[1] === CHANNEL.stdin) stdin.end();
  });
  socket.on("close", () => stdin.end()).on("error", () => socket.terminate());
  const send = (channel: number, data: string | Uint8Array) => {
    const bytes = Buffer.from(data);
    for (let start = 0; start < bytes.length; start += LONGEST_MESSAGE) {
      socket.send(Buffer.concat([Buffer.of(channel), bytes.subarray(start, start + LONGEST_MESSAGE)]));
    }
  };

  try {
    const result = await answer(search.getAll("command"), wants("input") ? stdin : undefined);
    const { stdout = "", stderr = "", exitCode = 0 } = result ?? {};
    if (wants("output")) send(CHANNEL.stdout, stdout);
    if (wants("tty")) send(CHANNEL.stdout, stderr);
    else if (wants("error")) send(CHANNEL.stderr, stderr);
    send(CHANNEL.status, JSON.stringify(exitStatusOf(exitCode)));
  } catch (error) {
    send(CHANNEL.status, JSON.stringify({ status: "Failure", reason: "InternalError", message: messageOf(error) }));
  }
  stdin.resume();
  socket.close(1000);
}

function exitStatusOf(exitCode: number): object {
  if (exitCode === 0) return { metadata: {}, status: "Success" };
  return {
    metadata: {},
    status: "Failure",
    reason: "NonZeroExitCode",
    message: `command terminated with non-zero exit code: ${exitCode}`,
    details: { causes: [{ reason: "ExitCode", message: String(exitCode) }] },
  };
}
