import { parseDuration } from "@coxswain/watches";
import { InvalidArgumentError, Option } from "commander";

export interface Address {
  /** Undefined for all interfaces. */
  host?: string;
  port: number;
}

function refuse(expected: string): never {
  throw new InvalidArgumentError(`Expected ${expected}.`);
}

export function integer(least: number, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  const range = most === Number.MAX_SAFE_INTEGER ? `, ${least} or more` : ` from ${least} to ${most}`;
  return (text) => {
    const value = /^\d+$/.test(text) ? Number(text) : Number.NaN;
    return value >= least && value <= most ? value : refuse(`a whole number${range}`);
  };
}

export const port = integer(0, 65_535);

export function duration(text: string): number {
  const milliseconds = parseDuration(text) ?? -1;
  return milliseconds >= 0 ? milliseconds : refuse("a duration with units, such as 30s or 1h30m");
}

/** `host:port` or `:port`, as Go writes it. `0` and nothing mean no server. */
export function address(text: string): Address | false {
  if (text === "0" || text === "") return false;
  const [, ipv6, host, digits] = /^(?:\[(.+)\]|([^:]*)):(\d+)$/.exec(text) ?? refuse("host:port, :port, or 0 for none");
  return { host: ipv6 || host || undefined, port: port(digits ?? "") };
}

/** Like commander's choices, but in any letter case. */
export function oneOf<const Choice extends string>(...choices: Choice[]): (text: string) => Choice {
  return (text) => choices.find((choice) => choice === text.toLowerCase()) ?? refuse(`one of ${choices.join(", ")}`);
}

function boolean(text: string): boolean {
  if (/^(?:true|t|1)$/i.test(text)) return true;
  return /^(?:false|f|0)$/i.test(text) ? false : refuse("true or false");
}

/** A flag whose default is written, and shown, as a user would type it. */
export function flag(flags: string, description: string, parse: (text: string) => unknown, byDefault?: string): Option {
  const option = new Option(flags, description).argParser(parse);
  return byDefault === undefined ? option : option.default(parse(byDefault), byDefault);
}

/** `--name`, `--name=true` or `--name=false`, as Go's flags have it. */
export function toggle(name: string, description: string, byDefault?: "true"): Option {
  return flag(`${name} [bool]`, description, boolean, byDefault);
}
