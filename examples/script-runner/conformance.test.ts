import { Cluster, ControlPlane, conformance } from "@coxswain/core/testing";
import { afterAll, test } from "vitest";
import plugin from "./script-runner.ts";

const given = process.env.COXSWAIN_TEST_KUBECONFIG;
const cluster = given ? new Cluster(given) : await ControlPlane.start();
afterAll(() => cluster[Symbol.asyncDispose]());

const watch = { runner: "script", options: { script: `${import.meta.dirname}/subject.sh` } };
for (const { name, check } of conformance({ plugin, watch, cluster })) test.concurrent(name, check, 180_000);
