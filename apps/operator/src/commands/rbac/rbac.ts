import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { loadWatches } from "@coxswain/watches";
import { askOperators } from "../../admin/client.ts";
import { environmentOf } from "../../project/load.ts";
import { readDefinitions } from "../../project/manifests.ts";
import { seenRequests } from "../../project/seen-requests.ts";
import type { RbacFlags } from "./command.ts";
import { grantsFor } from "./grants.ts";
import { renderRoles } from "./roles.ts";

export async function rbac(flags: RbacFlags): Promise<void> {
  const watches = (await loadWatches(flags.watchesFile, { env: environmentOf(flags) })).filter(
    ({ enabled }) => enabled,
  );
  const saved = flags.metrics?.map((file) => readFile(file, "utf8"));
  const metrics = await (saved ? Promise.all(saved) : askOperators("/metrics", flags));
  const kinds = watches.map(({ kind, version }) => `controller="${kind}-${version}-controller"`.toLowerCase());
  // Other projects' operators may run on this machine too.
  const ours = metrics.filter((text) => saved || kinds.some((label) => text.includes(label)));
  const seen = ours.flatMap(seenRequests);
  if (!seen.some(({ source }) => source === "run")) {
    console.error(
      "warning: no run has been seen, so these rules cover only the watches. Ask while `coxswain dev` runs.",
    );
  }
  const grants = grantsFor({ watches, definitions: await readDefinitions(), seen, leaderElect: flags.leaderElect });
  const name =
    flags.name ??
    basename(process.cwd())
      .toLowerCase()
      .replace(/[^a-z0-9.-]+/g, "-");
  process.stdout.write(renderRoles(name, grants));
}
