import { conformance } from "@coxswain/core/testing";
import { ansibleRunner } from "@coxswain/runner-ansible";
import { describe, test } from "vitest";
import { cluster } from "../support/cluster.ts";

const playbook = `${import.meta.dirname}/fixtures/subject.yml`;
const plugin = ansibleRunner({ userMetricsPort: 0 });

describe.concurrent.each(["warm", "process"])("with the %s engine", (engine) => {
  for (const { name, check } of conformance({ plugin, watch: { playbook, options: { engine } }, cluster }))
    test(name, check);
});
