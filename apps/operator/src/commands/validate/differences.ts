import type { Watch } from "@coxswain/watches";
import type { AnsibleFile } from "./ansible-files.ts";

/** A deliberate difference from ansible-operator. docs/migrating.md has a row for each id. */
export interface Difference {
  id: string;
  kinds: string[];
  change: string;
  wayBack?: string;
}

interface Rule extends Omit<Difference, "kinds"> {
  /** `tasks` is the text of the watch's roles and playbooks, without comment lines. */
  touches(watch: Watch, tasks: string): unknown;
}

const RULES: Rule[] = [
  {
    id: "unsafe-strings",
    change: "Jinja in a resource stays text, and its spec cannot set ansible_* variables.",
    wayBack: "markUnsafe: false",
    touches: ({ runner }) => runner.options.markUnsafe,
  },
  {
    id: "proxy-credential",
    change: "The proxy serves only requests with the credential in a run's kubeconfig.",
    wayBack: "--proxy-allow-anonymous",
    touches: (_, tasks) => /(?:localhost|127\.0\.0\.1):8888/.test(tasks),
  },
  {
    id: "zero-period",
    change: "A reconcilePeriod of 0 means never, not every 10 hours.",
    wayBack: "leave the key out",
    touches: ({ reconcilePeriod }) => reconcilePeriod === 0,
  },
  {
    id: "own-writes",
    change: "A run's own writes, and the rollout of a dependent, start no further run.",
    wayBack: "rerunOnOwnWrites: true, or a trigger with owned: true",
    touches: ({ watchDependentResources, rerunOnOwnWrites }) => watchDependentResources && !rerunOnOwnWrites,
  },
  {
    id: "status-changes",
    change: "For a kind without a generation, a change of the status alone starts no run.",
    wayBack: "a trigger with paths",
    touches: ({ group }) => group === "",
  },
  {
    id: "owners",
    change: "What a run creates through server-side apply, kubectl or helm is owned too, and deleted with its owner.",
    wayBack: 'the annotation coxswain/owned: "false" on the object',
    touches: (_, tasks) => /server_side_apply|\b(?:kubectl|oc|helm)\b|\bforce: *(?:true|yes)/i.test(tasks),
  },
  {
    id: "rescue",
    change: "A task that is rescued does not fail the run.",
    touches: (_, tasks) => /^\s*rescue:/m.test(tasks),
  },
  {
    id: "requeue",
    change: "After requeue_after the run ends before the next begins, and a finalizer that requeues is kept.",
    touches: (_, tasks) => tasks.includes("requeue_after"),
  },
  {
    id: "conditions",
    change: "Successful stays true through a resync; only a new generation turns it off.",
    touches: ({ manageStatus }) => manageStatus,
  },
  {
    id: "selector",
    change: "The selector also applies to timers and dependents, and a resource that comes to match it is run.",
    touches: ({ selector }) => selector,
  },
  {
    id: "concurrency",
    change: "Runs at once follow the container's limits, for all kinds together, not the node's CPUs for each.",
    wayBack: "--max-concurrent-reconciles",
    touches: ({ maxConcurrentReconciles }) => !maxConcurrentReconciles,
  },
];

export function differencesFor(watches: { watch: Watch; files: AnsibleFile[] }[]): Difference[] {
  const projects = watches.map(({ watch, files }) => ({
    watch,
    tasks: files.map(({ text }) => text.replace(/^[ \t]*#.*$/gm, "")).join("\n"),
  }));
  return RULES.flatMap(({ touches, ...difference }) => {
    const kinds = projects.filter(({ watch, tasks }) => touches(watch, tasks)).map(({ watch }) => watch.kind);
    return kinds.length > 0 ? { ...difference, kinds } : [];
  });
}
