import { isRecord, stringifyJson } from "@coxswain/core";

/**
 * JSON with the keys of every map in Go's order, by code point. Roles iterate in this order, so another would change
 * the files and pod templates that they render. A JavaScript object cannot hold it: it puts "80" before "443".
 */
export function formatSortedJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map((item) => formatSortedJson(item ?? null)).join(",")}]`;
  if (!isRecord(value)) return typeof value === "bigint" ? String(value) : stringifyJson(value);
  if (typeof value.toJSON === "function") return formatSortedJson(value.toJSON());
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  const members = keys.sort(compareCodePoints).map((key) => `${JSON.stringify(key)}:${formatSortedJson(value[key])}`);
  return `{${members.join(",")}}`;
}

function compareCodePoints(one: string, other: string): number {
  let index = 0;
  while (index < one.length && one[index] === other[index]) index++;
  return (one.codePointAt(index) ?? -1) - (other.codePointAt(index) ?? -1);
}
