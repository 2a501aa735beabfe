import { parse, stringify } from "lossless-json";

// 2^53 has 16 digits. A match inside a string only costs the slower path.
const MAY_HOLD_BIG_INTEGER = /[:,[]\s*-?\d{16}/;

/** `JSON.parse`, except that integers beyond 2^53 become bigints instead of being rounded. */
export function parseJson(text: string): unknown {
  return MAY_HOLD_BIG_INTEGER.test(text) ? parse(text, null, parseNumber) : JSON.parse(text);
}

/** `JSON.stringify`, except that bigints are written as numbers. */
export function stringifyJson(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch (error) {
    if (!(error instanceof TypeError) || !error.message.includes("BigInt")) throw error;
    return stringify(value) ?? "null";
  }
}

function parseNumber(text: string): number | bigint {
  const number = Number(text);
  return Number.isSafeInteger(number) || !/^-?\d+$/.test(text) ? number : BigInt(text);
}
