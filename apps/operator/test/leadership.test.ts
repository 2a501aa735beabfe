import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { leaseElection } from "@coxswain/core";
import { expect, onTestFinished, test, vi } from "vitest";
import { chooseLeadership } from "../src/commands/run/leadership.ts";

vi.mock("@coxswain/core", () => ({ leaseElection: vi.fn() }));

test.for([
  ["the flag's", "flag", "pod\n", "flag"],
  ["the pod's, whatever KUBECONFIG says", undefined, "pod\n", "pod"],
  ["left to the kubeconfig outside a pod", undefined, undefined, undefined],
])("the Lease's namespace is %s", ([, leaderElectionNamespace, ofPod, namespace]) => {
  const dir = mkdtempSync(join(tmpdir(), "account-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  if (ofPod) writeFileSync(join(dir, "namespace"), ofPod);
  const flags = { leaderElect: true, leaderElectionId: "shop", leaderElectionNamespace };
  chooseLeadership(flags, { KUBECONFIG: "/etc/kubeconfig" }, join(dir, "namespace"));
  expect(leaseElection).toHaveBeenLastCalledWith(expect.objectContaining({ name: "shop", namespace }));
});
