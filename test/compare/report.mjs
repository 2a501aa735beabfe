const ENDS = {
  rest: "",
  waiting: ", waiting for pods",
  runs: ", and does not settle",
  time: ", and out of time",
};
const LONGEST_VALUE = 300;

export const hasPassed = (phases) => phases.every((phase) => phase.differences.length + phase.problems.length === 0);

/** The result of `compareRecordings`, as Markdown. A difference is spelled out only in the first phase that has it. */
export function formatReport(phases) {
  const seen = new Set();
  const details = phases.flatMap(({ name, coxswain, differences, problems }) => {
    const fresh = differences.map(formatDifference).filter((text) => !seen.has(text));
    for (const text of fresh) seen.add(text);
    const lines = [
      ...coxswain.reasons.map((reasons) => `- Coxswain ran ${reasons}`),
      ...problems.map((problem) => `- PROBLEM: ${problem}`),
      ...fresh,
      ...(fresh.length < differences.length ? [`- DIFFERENT: ${differences.length - fresh.length} as before`] : []),
    ];
    return lines.length > 0 ? [`## ${name}`, "", ...lines, ""] : [];
  });
  const ignored = new Set(phases.flatMap((phase) => phase.ignored.map(({ why }) => `- ${why}`)));
  return [
    ...details,
    ...(ignored.size > 0 ? ["## Not counted", "", ...ignored, ""] : []),
    "| phase | runs of the peer | runs of Coxswain | objects | differences |",
    "| --- | --- | --- | --- | --- |",
    ...phases.map(formatRow),
    "",
    hasPassed(phases) ? "The same objects and status, in no more runs." : "The comparison failed.",
  ].join("\n");
}

function formatRow({ name, peer, coxswain, differences }) {
  const formatRuns = ({ runs, failures, end }) => `${runs}${failures > 0 ? ` (${failures} failed)` : ""}${ENDS[end]}`;
  return `| ${[name, formatRuns(peer), formatRuns(coxswain), coxswain.objects.length, differences.length].join(" | ")} |`;
}

function formatDifference({ object, path, peer, coxswain }) {
  if (!path) return `- DIFFERENT: ${object} exists only with ${peer ? "the peer" : "Coxswain"}`;
  const [theirs, ours] = [formatValue(peer, coxswain), formatValue(coxswain, peer)];
  return `- DIFFERENT: ${object} ${path}\n  - peer:     ${theirs}\n  - Coxswain: ${ours}`;
}

/** Long texts are shown from just before the place where they part. */
function formatValue(value, other) {
  const [text, otherText] = [value, other].map((one) => JSON.stringify(one) ?? "absent");
  let same = 0;
  while (same < text.length && text[same] === otherText[same]) same++;
  const start = Math.max(0, same - LONGEST_VALUE / 3);
  const end = start + LONGEST_VALUE;
  return `${start > 0 ? "…" : ""}${text.slice(start, end)}${text.length > end ? "…" : ""}`;
}
