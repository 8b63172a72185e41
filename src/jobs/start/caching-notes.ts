import { FEWEST_CACHED_REQUESTS, likelySavingUsd, marksCostMore } from "../../cost/caching.ts";
import type { StepEstimate } from "../../cost/estimate.ts";
import { formatCount, formatUsd } from "../../problems/format-amounts.ts";
import type { PlanFacts } from "./plan-facts.ts";

/** What each step's requests share, whether that is cached, and what more could be. */
export async function cachingNotes(
  { selection, findings, db, nowMs }: PlanFacts,
  steps: StepEstimate[],
): Promise<string[]> {
  const notes: string[] = [];
  for (const [index, { name, requests, mode }] of steps.entries()) {
    const route = selection.plan.routes.find(({ step, origin }) => step === name && !origin);
    if (!route || requests < FEWEST_CACHED_REQUESTS) continue;
    const { sharedTokens = 0, strandedTokens = 0 } = findings?.caching[index] ?? {};
    const lead = steps.length > 1 ? `${name}: ` : "";
    const saving = (tokens: number): string => {
      const usd = likelySavingUsd(route, mode, tokens * requests);
      return usd > 0 ? ` At a hit rate of 90%, that would save about ${formatUsd(usd)}.` : "";
    };
    if (db && (await marksCostMore(db, route, mode, nowMs)))
      notes.push(
        `${lead}Its requests go with no marks for caching, since lately the writes cost more than the reads saved.`,
      );
    else if (sharedTokens > 0)
      notes.push(
        `${lead}Its requests start with the same ${formatCount(sharedTokens)} tokens or so, which can be cached.${saving(sharedTokens)}`,
      );
    if (strandedTokens > 0) {
      const fact = `About ${formatCount(strandedTokens)} tokens that are the same for every row come after the row's own part, and so cannot be cached.`;
      notes.push(
        `${lead}${fact} Move the row's part to the end of the prompt, and the rest into system.${saving(strandedTokens)}`,
      );
    }
  }
  return notes;
}
