import { spread } from "../cells/selection.ts";
import type { BatchTally } from "../ledger/batches/batch.ts";
import type { RunSettings } from "../ledger/jobs/job-setup.ts";
import type { RouteCosts } from "./route-costs.ts";

export const PILOT_REQUESTS = 50;
const PILOT_ABOVE_REQUESTS = 1000;

export interface PilotFacts {
  runSettings: RunSettings;
  /** The route's share of what the budget has not spent. Absent with no budget. */
  unspentMicroUsd: number | undefined;
  costs: RouteCosts;
  /** What the definition's batches have done. Live calls do not show that Batch takes it. */
  inBatches: BatchTally;
  /** The requests that are yet to be sent. */
  pending: Uint32Array;
  /** How many more may follow, once their inputs are in. */
  awaited: number;
}

/** How many requests to send ahead of the rest, or 0. */
export function pilotSize({ runSettings, unspentMicroUsd, costs, inBatches, pending, awaited }: PilotFacts): number {
  if (runSettings.live) return 0;
  const isTried = inBatches.done > 0 && inBatches.done >= inBatches.failed;
  const toTry = runSettings.pilot && !isTried && pending.length + awaited > PILOT_ABOVE_REQUESTS;
  const toMeasure = unspentMicroUsd !== undefined && !costs.isMeasured && mayPass(unspentMicroUsd, costs, pending);
  if (!toTry && !toMeasure) return 0;
  // Where a full batch is hardly larger than a pilot, half of one would only add a batch.
  const whole = costs.limits.maxRows <= 2 * PILOT_REQUESTS ? costs.limits.maxRows : PILOT_REQUESTS;
  if (!toMeasure) return whole;
  let left = unspentMicroUsd;
  const covered = spread(pending, whole).findIndex((position) => {
    left -= costs.reserveMicroUsd(position);
    return left < 0;
  });
  return covered < 0 ? whole : Math.max(1, covered);
}

/** Whether some of these requests have no bound, and together they could cost more than this at the model's maximum. */
export function mayPass(microUsd: number, costs: RouteCosts, pending: Uint32Array): boolean {
  if (pending.every((position) => costs.isBounded(position))) return false;
  return pending.reduce((sum, position) => sum + costs.maximumMicroUsd(position), 0) > microUsd;
}
