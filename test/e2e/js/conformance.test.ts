import { conformance } from "@coxswain/core/testing";
import plugin from "@coxswain/runner-js";
import { describe, test } from "vitest";
import { cluster } from "../support/cluster.ts";

const handler = `${import.meta.dirname}/fixtures/subject.ts`;

describe.concurrent.each([true, false])("with isolate: %s", (isolate) => {
  for (const { name, check } of conformance({ plugin, watch: { handler, options: { isolate } }, cluster }))
    test(name, check);
});
