import type { BatchBounds, Filled } from "../../cost/fill-batch.ts";
import { MAX_CALLS_AT_ONCE } from "../../cost/live-outlook.ts";
import { type Batch, type LiveSpec, OPEN_STATES, UNSENT_STATES } from "../../ledger/batches/batch.ts";
import type { QueueLimits } from "../../ledger/batches/queues.ts";
import type { Route } from "../../plan/plan.ts";
import type { Mode } from "../../providers/adapter.ts";

/** A live batch is held in memory while it is sent, and its replies in the ledger until it settles. */
const MAX_BYTES = 16_000_000;
const MAX_BYTES_IN_FLIGHT = 64_000_000;
const FEWEST_AT_ONCE = 4;
/** It holds about this long's worth of calls, and a few hundred until that is known. */
const WORTH_MS = 10_000;
const [FEWEST_REQUESTS, USUAL_REQUESTS, MOST_REQUESTS] = [32, 256, 5000];

export function liveBounds({ pace }: QueueLimits): BatchBounds {
  const requests = pace
    ? Math.max(FEWEST_REQUESTS, Math.min(MOST_REQUESTS, Math.ceil(pace.callsPerMs * WORTH_MS)))
    : USUAL_REQUESTS;
  return { requests, bytes: MAX_BYTES, resultBytes: MAX_BYTES };
}

/** `own` is the mode that the route's step asks for. */
export function liveSpecFor({ options }: Route, mode: Mode, own: Mode, filled: Filled): LiveSpec {
  const callBytes = (filled.bytes + filled.resultBytes) / filled.requests;
  const fitting = Math.max(FEWEST_AT_ONCE, Math.floor(MAX_BYTES_IN_FLIGHT / callBytes));
  return {
    mostAtOnce: Math.min(options.concurrency ?? Infinity, fitting, MAX_CALLS_AT_ONCE),
    isExact: options.concurrency !== undefined || undefined,
    dearestMicroUsd: filled.dearestMicroUsd,
    isFlex: mode === "flex" || undefined,
    isUnasked: own === "batch" || undefined,
  };
}

/**
 * Whether enough live batches are open in a queue. Two wait their turn, so that none is claimed while calls could leave.
 * Workers do not know each other's calls, so a step that limits those has one batch at a time.
 */
export function hasEnoughLive({ options }: Route, own: Pick<Batch, "state">[], isShared: boolean): boolean {
  if (isShared && options.concurrency !== undefined) return own.some(({ state }) => OPEN_STATES.includes(state));
  return own.filter(({ state }) => UNSENT_STATES.includes(state)).length >= 2;
}
