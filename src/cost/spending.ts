import type { Selection } from "../cells/selection.ts";
import { State } from "../plan/requests/request-states.ts";

/** The steps with requests to send share what is unspent, so that the budget always has room for one whole row. */
export function shareOf(selection: Selection, unspentMicroUsd: number | undefined): number | undefined {
  return unspentMicroUsd && unspentMicroUsd / Math.max(1, stepsWaiting(selection));
}

export function stepsWaiting(selection: Selection): number {
  const waiting = selection.plan.routes.filter(
    (_, route) => selection.requestsIn(route, State.pending).length + selection.awaitedCount(route) > 0,
  );
  return new Set(waiting.map(({ step }) => step)).size;
}
