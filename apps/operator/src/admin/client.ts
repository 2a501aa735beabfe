import type { Explanation } from "@coxswain/core";
import type { FindFlags } from "../flags/find.ts";
import { readAnnouncedPorts } from "./announcements.ts";

export interface Query {
  kind: string;
  name: string;
  namespace?: string;
}

/** The answers of the operators that could be reached: none, when none runs. */
export async function askOperators(path: string, { whyPort, scratchDir }: FindFlags): Promise<string[]> {
  const ports = whyPort ? [whyPort] : await readAnnouncedPorts(scratchDir);
  const answers = ports.map(async (port) => {
    const response = await fetch(`http://127.0.0.1:${port}${path}`, { signal: AbortSignal.timeout(10_000) });
    return response.ok ? [await response.text()] : [];
  });
  return (await Promise.all(answers.map((answer) => answer.catch(() => [])))).flat();
}

/** Undefined when no operator answers. */
export async function explain({ kind, name, namespace }: Query, flags: FindFlags): Promise<Explanation[] | undefined> {
  const answers = await askOperators(
    `/why?${new URLSearchParams({ kind, name, ...(namespace && { namespace }) })}`,
    flags,
  );
  return answers.length > 0 ? answers.flatMap((answer): Explanation[] => JSON.parse(answer)) : undefined;
}
