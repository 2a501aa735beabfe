import type { Explanation } from "@coxswain/core";
import type { FindFlags } from "../flags/find.ts";
import { readAnnouncedPorts } from "./announcements.ts";
import type { Activity } from "./seen-requests.ts";

export interface Query {
  kind: string;
  name: string;
  namespace?: string;
}

/** Undefined when no operator answers. */
export async function explain({ kind, name, namespace }: Query, flags: FindFlags): Promise<Explanation[] | undefined> {
  const query = new URLSearchParams({ kind, name, ...(namespace && { namespace }) });
  const answers = await askOperators<Explanation[]>(`/why?${query}`, flags);
  return answers.length > 0 ? answers.flat() : undefined;
}

export function askActivities(flags: FindFlags): Promise<Activity[]> {
  return askOperators("/activity", flags);
}

/** The answers of the operators that could be reached: none, when none runs. */
async function askOperators<Answer>(path: string, { whyPort, scratchDir }: FindFlags): Promise<Answer[]> {
  const ports = whyPort ? [whyPort] : await readAnnouncedPorts(scratchDir);
  const answers = ports.map(async (port) => {
    const response = await fetch(`http://127.0.0.1:${port}${path}`, { signal: AbortSignal.timeout(10_000) });
    return response.ok ? [(await response.json()) as Answer] : [];
  });
  return (await Promise.all(answers.map((answer) => answer.catch(() => [])))).flat();
}
