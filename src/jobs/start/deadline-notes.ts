import { isCovered, type LiveOutlook, switchTime } from "../../cost/live-outlook.ts";
import { modeOf, takesLiveUnasked } from "../../cost/mode.ts";
import { plural } from "../../problems/format-amounts.ts";

import type { PlanFacts } from "./plan-facts.ts";

export function deadlineNotes(
  { selection, runSettings, nowMs }: PlanFacts,
  outlook: LiveOutlook,
  unspentMicroUsd: number | undefined,
): string[] {
  const { needsMs } = outlook;
  const { atMs = 0 } = runSettings.deadline ?? {};
  const routes = selection.plan.routes.filter(
    (route, index) => selection.uses(index) && modeOf(route, runSettings) === "batch",
  );
  const staying = new Set(
    routes.filter((route) => !takesLiveUnasked(route, {}, Infinity)).map(({ step }) => `"${step}"`),
  );
  const notes = [...staying].map(
    (step) => `The step ${step} cannot be sent live unasked, so the deadline cannot hurry it.`,
  );
  if (needsMs === 0) return notes;
  const minutes = plural(Math.ceil(needsMs / 60_000), "minute");
  if (!isCovered(outlook, unspentMicroUsd))
    notes.push(
      "The budget does not cover sending all of it live. The rest goes live only once it does, so the deadline may be missed.",
    );
  else if (nowMs + needsMs > atMs)
    notes.push(`The deadline may be missed: even live, the work should take about ${minutes}.`);
  else if (nowMs >= switchTime(atMs, needsMs))
    notes.push(`The deadline leaves no time for Batch, so the work goes live, which should take about ${minutes}.`);
  return notes;
}
