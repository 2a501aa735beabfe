import type { Problem } from "@coxswain/watches";
import { warningAt } from "./finding.ts";
import { argumentsOf, commandsOf, hasEnvironment, type Task } from "./read/tasks.ts";

/** The run's kubeconfig sends each request to the proxy, which serves only the operator's cluster. */
export const WITHOUT_KUBECONFIG = "environment: { KUBECONFIG: /dev/null, K8S_AUTH_KUBECONFIG: /dev/null }";

const CLIENT = /(?:^|[\s/(`])(kubectl|oc|helm)\s(.*)/;
const SERVER_FLAG = /(?:^|\s)(?:--server|-s|--kube-apiserver)[= ]+(\S+)|^login\s/;
const PROXY = /(?:localhost|127\.0\.0\.1):8888\b/;

/** Finds kubectl, oc and helm that are given a server and no kubeconfig. The `k8s` modules need none for that. */
export function checkOtherServers(tasks: Task[]): Problem[] {
  return tasks.flatMap((task) => {
    const [client] = findClients(task);
    const message = `${client} cannot reach another server with the run's kubeconfig`;
    return client ? warningAt(task.node.position, message, `add to the task: ${WITHOUT_KUBECONFIG}`) : [];
  });
}

function findClients(task: Task): string[] {
  const helm = argumentsOf(task.node, "helm", "helm_info");
  if (helm?.at("host").exists) {
    return helm.at("kubeconfig").exists || hasEnvironment(task, "K8S_AUTH_KUBECONFIG") ? [] : ["helm"];
  }
  const commands = commandsOf(task.node);
  const hasOwn = commands.some((line) => line.includes("KUBECONFIG=")) || hasEnvironment(task, "KUBECONFIG");
  return hasOwn ? [] : commands.flatMap(findClientIn);
}

function findClientIn(command: string): string[] {
  const [, client, rest = ""] = CLIENT.exec(command) ?? [];
  // What follows `--` is for a program in a pod.
  const [args = ""] = rest.split(/\s--\s/);
  const [flag, server = ""] = SERVER_FLAG.exec(args) ?? [];
  // helm's -s shows one template.
  const isAimed = client === "helm" ? args.includes("--kube-apiserver") : flag !== undefined;
  return client && isAimed && !PROXY.test(server) && !args.includes("--kubeconfig") ? [client] : [];
}
