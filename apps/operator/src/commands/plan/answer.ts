import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { ApiError, type ApiResponse, isRecord, type KubeObject, parseJson, stringifyJson } from "@coxswain/core";

/** A response of the API server, read and parsed. */
export interface Answer {
  status: number;
  value: unknown;
}

export async function readAnswer({ status, body }: ApiResponse): Promise<Answer> {
  const json = await text(body);
  try {
    return { status, value: parseJson(json) };
  } catch {
    return { status, value: ApiError.fromResponse(status, json).toStatus() };
  }
}

export function objectIn({ status, value }: Answer): KubeObject | undefined {
  return status < 300 && isRecord(value) && isRecord(value.metadata) ? (value as KubeObject) : undefined;
}

export function refusal(status: number, reason: string, message: string): Answer {
  return { status, value: new ApiError(status, reason, message).toStatus() };
}

export function respond({ status, value }: Answer): ApiResponse {
  const body = Readable.from([Buffer.from(stringifyJson(value))]);
  return { status, headers: { "content-type": "application/json" }, body };
}
