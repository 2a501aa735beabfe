import { explain, type Query } from "../../admin/client.ts";
import { renderExplanation } from "../../admin/explanation.ts";
import { paintFor } from "../../terminal.ts";
import type { WhyFlags } from "./command.ts";

export async function why(query: Query, flags: WhyFlags): Promise<void> {
  const { namespace, whyPort } = flags;
  const explanations = await explain({ ...query, namespace }, flags);
  if (!explanations) {
    if (whyPort) throw new Error(`no operator answers on port ${whyPort}`);
    throw new Error(
      "found no running operator. Ask in its pod, through kubectl exec, and with its --scratch-dir if it has one",
    );
  }
  if (explanations.length === 0) {
    const where = namespace ? ` in ${namespace}` : "";
    throw new Error(
      `the operator knows no ${query.kind}/${query.name}${where}. Is it in a watch's selector and namespaces?`,
    );
  }
  const paint = paintFor(process.stdout);
  const texts = explanations.map((explanation) => renderExplanation(explanation, Date.now(), paint));
  console.log(flags.json ? JSON.stringify(explanations, null, 2) : texts.join("\n\n"));
}
