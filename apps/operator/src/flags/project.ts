import type { AnsibleSettings } from "@coxswain/runner-ansible";
import { Option } from "commander";
import { boolean, flag, integer, oneOf, port, toggle } from "./values.ts";

export interface ProjectFlags {
  watchesFile: string;
  compat?: boolean;
  ansibleRolesPath?: string;
  ansibleCollectionsPath?: string;
  ansibleEngine?: AnsibleSettings["engine"];
  ansibleVerbosity?: number;
  ansibleArgs?: string;
  ansibleLogEvents?: AnsibleSettings["logEvents"];
  ansibleMetricsPort?: number;
  ansibleArtifactsMib?: number;
}

/** What it takes to find a project's watches and roles. */
export const projectFlags = (): Option[] => [
  new Option("--watches-file <path>", "the watches; their paths start from the working directory").default(
    "./watches.yaml",
  ),
  toggle("--compat", "takes every way back to ansible-operator's behaviour")
    .env("COXSWAIN_COMPAT")
    .argParser((text) => text !== "" && boolean(text)),
  new Option("--ansible-roles-path <paths>", "replaces ANSIBLE_ROLES_PATH"),
  new Option("--ansible-collections-path <paths>", "replaces ANSIBLE_COLLECTIONS_PATH"),
];

export const LOG_EVENTS = ["tasks", "everything", "nothing"] as const;

/** `run` gives parsers that take all that ansible-operator takes. */
export const ansibleFlags = (
  parse: Record<"verbosity" | "logEvents", (text: string) => unknown> = {
    verbosity: integer(0, 7),
    logEvents: oneOf(...LOG_EVENTS),
  },
): Option[] => [
  flag(
    "--ansible-engine <name>",
    "warm (the default) forks a loaded Ansible; process starts a new one",
    oneOf("warm", "process"),
  ),
  flag("--ansible-verbosity <level>", "from 0 to 7 (default: 2)", parse.verbosity),
  new Option("--ansible-args <arguments>", "further arguments of ansible-playbook"),
  flag("--ansible-log-events <which>", "tasks (the default), everything or nothing", parse.logEvents),
  flag("--ansible-metrics-port <port>", "where osdk_metric posts; 0 is off (default: 5050, if free)", port),
  flag("--ansible-artifacts-mib <size>", "disk space for the artifacts of all runs (default: 256)", integer(1)),
];
