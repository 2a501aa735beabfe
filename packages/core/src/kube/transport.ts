import type { IncomingHttpHeaders } from "node:http";
import type { Duplex, Readable } from "node:stream";

export interface ApiRequest {
  method: string;
  /** With its query, and without the server's own path prefix. */
  path: string;
  /** Names in lower case. */
  headers?: IncomingHttpHeaders;
  body?: Buffer | string;
  signal?: AbortSignal;
}

export interface ApiResponse {
  status: number;
  headers: IncomingHttpHeaders;
  /** Must be read or destroyed. After status 101 it is the upgraded connection. */
  body: Readable | Duplex;
}

/** Carries requests to an API server. The gateway, the rate limit and metrics each wrap one in another. */
export type Transport = (request: ApiRequest) => Promise<ApiResponse>;

export async function readBody(body: Readable): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for await (const chunk of body) chunks.push(chunk);
  return chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks);
}
