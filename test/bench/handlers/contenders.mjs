import { join, resolve } from "node:path";
import { installTools } from "@coxswain/core/testing";

const here = import.meta.dirname;
export const TOOLS = resolve(here, "../../../.tools");
const cli = resolve(here, "../../../apps/operator/dist/cli.js");
const run = [
  process.execPath,
  cli,
  "run",
  "--metrics-bind-address=0",
  "--health-probe-bind-address=0",
  "--proxy-port=0",
];
const kopf = { name: "kopf", conda: ["python=3.12", "pip"], pip: ["kopf==1.45.2", "uvloop==0.24.0"], programs: [] };

/** Each resolves to a command, which is run in this folder. */
export const contenders = {
  coxswain: () => run,
  "coxswain-not-isolated": () => [...run, "--watches-file=watches-inline.yaml"],
  bare: () => [process.execPath, "bare-client.mjs"],
  "bare-without-watches": () => [process.execPath, "bare-client.mjs", "--no-watches"],
  async kopf() {
    await installTools([kopf], { dir: TOOLS, onProgress: console.error });
    return [join(TOOLS, "kopf/bin/kopf"), "run", "--standalone", "--all-namespaces", "--quiet", "kopf_operator.py"];
  },
};
