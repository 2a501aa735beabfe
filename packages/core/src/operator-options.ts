import type { Watch } from "@coxswain/watches";
import type { Registry } from "prom-client";
import type { KubeConfig } from "./kube/client-node.ts";
import type { ClusterConfig, Environment } from "./kube/kubeconfig.ts";
import type { Transport } from "./kube/transport.ts";
import type { LeadershipFactory } from "./leadership/leadership.ts";
import type { RunnerPlugin } from "./model/contract.ts";
import type { Observer } from "./model/events.ts";
import type { Logger } from "./support/logger.ts";

/** What `createOperator` and `runOnce` are given. Durations are in milliseconds. */
export interface OperatorOptions {
  /** From `loadWatches` or `resolveWatches` of @coxswain/watches. */
  watches: readonly Watch[];
  /** A watch gets the plugin whose `name` it gives as `runner`, or whose `selectedBy` has its key. */
  runners: readonly RunnerPlugin[];
  /** By default what `loadClusterConfig(env)` finds. A `KubeConfig` is that of @kubernetes/client-node. */
  cluster?: ClusterConfig | KubeConfig;
  /** The environment of runners and credential plugins; empty by default. */
  env?: Environment;
  log?: Logger;
  /** Tells this operator's checkpoints from those of others in its namespace. Default: `coxswain`. */
  name?: string;
  /** The namespaces to watch; all by default. */
  namespaces?: readonly string[];
  /** Default: the working directory. */
  projectDir?: string;
  /** The root of all scratch files. Default: the system's temporary folder. */
  scratchDir?: string;
  /** For watches without their own; 0 is never. Default: 10 hours. */
  reconcilePeriod?: number;
  /** Gives each kind this many runs at once, in place of the shared budget. */
  maxConcurrentReconciles?: number;
  /** Default: true. */
  injectOwnerRef?: boolean;
  proxy?: {
    /** Default: any free port. */
    port?: number;
    /** Takes any free port when `port` is taken, instead of failing. */
    portIsOptional?: boolean;
    allowAnonymous?: boolean;
  };
  /** Shared by the operator and its runs. No limit by default. */
  rateLimit?: { qps: number; burst: number };
  /** How long `stop` waits for runs before it cancels them. Default: 30 seconds. */
  shutdownTimeout?: number;
  /** A watch that is silent for this long is opened again. Default: 60 seconds. */
  watchIdleTimeout?: number;
  metrics?: Registry;
  /** Adds `coxswain_resource_state`, with one series for each resource. */
  resourceMetrics?: boolean;
  /** By default this replica runs everything. See `leaseElection`. */
  leadership?: LeadershipFactory;
  /**
   * Hears what the operator does and decides, as the log and the metrics do. If it throws, that harms nothing.
   *
   * @example
   * observe: (event) => {
   *   if (event.type === "run-ended") console.log(event.resource.name, event.result);
   * }
   */
  observe?: Observer;
  /** Wraps all traffic to the API server, the runs' included. */
  intercept?: (next: Transport) => Transport;
}
