import { spread } from "../cells/selection.ts";
import type { BatchTally } from "../ledger/batches/batch.ts";
import { ENOUGH_MEASURED } from "../ledger/batches/totals.ts";
import type { RunSettings } from "../ledger/jobs/job-setup.ts";
import type { Mode } from "../providers/adapter.ts";
import type { RouteCosts } from "./route-costs.ts";

export const PILOT_REQUESTS = 50;
/** A live pilot costs more for each request, so it has no more than show the cost. */
export const LIVE_PILOT_REQUESTS = ENOUGH_MEASURED;
const PILOT_ABOVE_REQUESTS = 1000;
/** Under this, live calls would add over a tenth to what a step costs in Batch. */
const LIVE_PILOT_FROM_REQUESTS = 200;

interface PilotFacts {
  runSettings: RunSettings;
  /** The route's share of what the budget has not spent. Absent with no budget. */
  unspentMicroUsd: number | undefined;
  mode: Mode;
  costsIn(mode: Mode): Promise<RouteCosts>;
  /** See `takesLiveUnasked`. */
  takesLive: boolean;
  /** Whether live calls to its model have shown how fast they go. */
  hasPace: boolean;
  /** What the definition's requests have done, a sample's too. */
  tried: BatchTally;
  /** The requests that are yet to be sent. */
  pending: Uint32Array;
  /** How many more may follow, once their inputs are in. */
  awaited: number;
}

interface Pilot {
  requests: number;
  mode: Mode;
}

/** The requests to send ahead of the rest, if any. */
export async function pilotOf(facts: PilotFacts): Promise<Pilot | undefined> {
  const { runSettings, unspentMicroUsd, costsIn, tried, pending } = facts;
  const all = pending.length + facts.awaited;
  const usual = await costsIn(facts.mode);
  const isTried = tried.done > 0 && tried.done >= tried.failed;
  const mayGoLive = facts.mode === "batch" && facts.takesLive && all >= LIVE_PILOT_FROM_REQUESTS;
  const toTry = runSettings.pilot && !isTried && all > PILOT_ABOVE_REQUESTS;
  const toMeasure = unspentMicroUsd !== undefined && !usual.isMeasured && mayPass(unspentMicroUsd, usual, pending);
  const toPace = runSettings.pilot && runSettings.deadline !== undefined && mayGoLive && !facts.hasPace;
  if (!toTry && !toMeasure && !toPace) return undefined;

  /** How many of `whole` the budget covers. */
  function covered(whole: number, costs: RouteCosts): number {
    let left = unspentMicroUsd ?? Infinity;
    const first = spread(pending, whole).findIndex((position) => {
      left -= costs.reserveMicroUsd(position);
      return left < 0;
    });
    return first < 0 ? whole : first;
  }

  if (mayGoLive) {
    const requests = covered(LIVE_PILOT_REQUESTS, await costsIn("live"));
    if (toMeasure ? requests > 0 : requests === LIVE_PILOT_REQUESTS) return { requests, mode: "live" };
    if (!toTry && !toMeasure) return undefined;
  }
  // Where a full batch is hardly larger than a pilot, half of one would only add a batch.
  const ofBatch = usual.limits.maxRows <= 2 * PILOT_REQUESTS ? usual.limits.maxRows : PILOT_REQUESTS;
  const whole = facts.mode === "batch" ? ofBatch : LIVE_PILOT_REQUESTS;
  return { requests: toMeasure ? Math.max(1, covered(whole, usual)) : whole, mode: facts.mode };
}

/** Whether some of these requests have no bound, and together they could cost more than this at the model's maximum. */
export function mayPass(microUsd: number, costs: RouteCosts, pending: Uint32Array): boolean {
  if (pending.every((position) => costs.isBounded(position))) return false;
  return pending.reduce((sum, position) => sum + costs.maximumMicroUsd(position), 0) > microUsd;
}
