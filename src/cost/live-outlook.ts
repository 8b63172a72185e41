import { type Selection, spread } from "../cells/selection.ts";
import { type LivePace, readQueueLimits } from "../ledger/batches/queues.ts";
import type { RunSettings } from "../ledger/jobs/job-setup.ts";
import type { Sql } from "../ledger/ledger.ts";
import type { Route } from "../plan/plan.ts";
import { State } from "../plan/requests/request-states.ts";
import { adapterFor } from "../providers/adapter-for.ts";
import { expectedShare } from "./follow-up-sizes.ts";
import { loadAwaitedCosts, loadCosts } from "./load-costs.ts";
import { liveQueueKey, modeOf, takesLiveUnasked } from "./mode.ts";
import type { RouteCosts } from "./route-costs.ts";

/** For a model whose limits are not known: about those of an account in the lowest paid tier. */
const USUAL_REFILLS_PER_MS: Record<string, number> = { requests: 500 / 60_000, tokens: 200_000 / 60_000 };
const USUAL_CALL_MS = 30_000;
export const MAX_CALLS_AT_ONCE = 256;
/** The calls at once double this often before they are at their most, and the last of a step then has to end. */
const RAMP_CALLS = 5;
const SAMPLED_REQUESTS = 200;
/** OpenAI says that a cancel takes up to ten minutes. Its results then have to be collected. */
const CANCEL_MS = 15 * 60_000;
/** Over the time that the live calls should take. */
const MARGIN = 1.25;

/** What it would take to send live all that a run has left. */
export interface LiveOutlook {
  needsMs: number;
  /** NaN when some price is not known. */
  costMicroUsd: number;
}

/**
 * Routes are counted one after another, as steps that share a limit or read each other must go. `started` is that of
 * the run, and `finishedIn` gives how many of a route's open requests the provider has done.
 */
export async function liveOutlook(
  db: Sql | undefined,
  { name, started, runSettings }: { name: string; started: number; runSettings: RunSettings },
  selection: Selection,
  finishedIn: (route: Route) => number = () => 0,
): Promise<LiveOutlook> {
  const { plan } = selection;
  const outlook = { needsMs: 0, costMicroUsd: 0 };
  for (const [index, route] of plan.routes.entries()) {
    const [pending, open] = [selection.requestsIn(index, State.pending), selection.requestsIn(index, State.open)];
    const awaited = selection.awaitedOf(index);
    if (pending.length + open.length + awaited.length === 0) continue;
    const queueLimits = db ? await readQueueLimits(db, liveQueueKey(route.lane)) : {};
    const mode = takesLiveUnasked(route, queueLimits, started) ? "live" : modeOf(route, runSettings);
    const spending = { mode, unspentMicroUsd: undefined };
    const used = { requests: 0, "input-tokens": 0, "output-tokens": 0, tokens: 0 };

    /** Those that are `finished` take no more time, and are yet to be paid for. */
    function add(costs: RouteCosts, positions: Uint32Array, requests: number, finished = 0): void {
      const sample = spread(positions, SAMPLED_REQUESTS);
      const weight = requests / sample.length;
      used.requests += requests;
      for (const position of sample) {
        outlook.costMicroUsd += (weight + finished / sample.length) * costs.expectedMicroUsd(position);
        used["input-tokens"] += weight * costs.inputTokens(position);
        used["output-tokens"] += weight * costs.outputTokens(position);
        used.tokens += weight * (costs.inputTokens(position) + costs.limitedOutputTokens(position));
      }
    }

    const costs = await loadCosts(db, name, plan, route, spending);
    add(costs, pending, pending.length);
    const finished = Math.min(open.length, finishedIn(route));
    add(costs, open, open.length - finished, finished);
    if (awaited.length > 0)
      add(
        await loadAwaitedCosts(db, name, plan, route, spending),
        awaited,
        awaited.length * expectedShare(selection, route),
      );
    if (mode !== "batch") outlook.needsMs += timeFor(used, queueLimits.pace, route);
  }
  return outlook;
}

/** `unspentMicroUsd` is absent with no budget. */
export function isCovered({ costMicroUsd }: LiveOutlook, unspentMicroUsd: number | undefined): boolean {
  return unspentMicroUsd === undefined || costMicroUsd <= unspentMicroUsd;
}

/** When work that needs this long must leave Batch. */
export function switchTime(deadlineMs: number, needsMs: number): number {
  return deadlineMs - MARGIN * needsMs - CANCEL_MS;
}

function timeFor(
  used: Record<string, number> & { requests: number },
  pace: LivePace | undefined,
  route: Route,
): number {
  const { callMs = USUAL_CALL_MS, refillsPerMs: stated = {} } = pace ?? {};
  const isOwnLimit = pace && (pace.wasLimited || adapterFor(route.lane.provider).limits(route.lane).mayBeSmall);
  // A burst that met no limit says nothing of the limit for a minute.
  const unstated = isOwnLimit ? { requests: pace.callsPerMs } : USUAL_REFILLS_PER_MS;
  const refills = Object.keys(stated).length > 0 ? stated : unstated;
  const atOnce = Math.min(route.options.concurrency ?? Infinity, MAX_CALLS_AT_ONCE);
  const atLimits = Object.entries(refills).map(([name, perMs]) => (used[name] ?? 0) / perMs);
  return Math.max(...atLimits, (used.requests * callMs) / atOnce) + RAMP_CALLS * callMs;
}
