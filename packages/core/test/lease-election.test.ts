import { expect, test } from "vitest";
import { leaseElection } from "../src/leadership/lease-election.ts";

test.for([
  [{ name: "My_Operator" }, '"My_Operator" cannot name a Lease'],
  [{ name: "a".repeat(241) }, "at most 240"],
  [{ name: "fine", shards: 129 }, "from 1 to 128, not 129"],
  [{ name: "fine", shards: 1.5 }, "from 1 to 128, not 1.5"],
  [{ name: "fine", leaseDuration: 10_000 }, "shorter than the lease duration, not 10s and 10s"],
  [{ name: "fine", renewDeadline: 0 }, "at least 1s"],
])("bad options are refused: %#", ([options, message]) => {
  expect(() => leaseElection(options)).toThrow(message);
});
