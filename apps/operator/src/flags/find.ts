import { Option } from "commander";
import { flag, integer } from "./values.ts";

export interface FindFlags {
  whyPort?: number;
  scratchDir?: string;
}

/** How a command finds a running operator. They are named as the operator's own. */
export const findFlags = (): Option[] => [
  flag("--why-port <port>", "ask only the operator on this loopback port", integer(1, 65_535)),
  new Option("--scratch-dir <path>", "the operator's --scratch-dir, if it has one"),
];
