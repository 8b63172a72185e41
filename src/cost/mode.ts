import type { QueueLimits } from "../ledger/batches/queues.ts";
import type { RunSettings } from "../ledger/jobs/job-setup.ts";
import type { Route } from "../plan/plan.ts";
import type { Mode } from "../providers/adapter.ts";
import { adapterFor } from "../providers/adapter-for.ts";
import type { Lane } from "../providers/lane.ts";

/** How a route's requests are sent. One that has no live endpoint stays as it is, which the plan reports. */
export function modeOf({ options, lane }: Route, { live }: Pick<RunSettings, "live">): Mode {
  const { modes } = adapterFor(lane.provider).limits(lane);
  return live && modes.includes("live") ? "live" : (options.mode ?? (modes[0] as Mode));
}

export function liveQueueKey({ provider, host, model }: Lane): string {
  return JSON.stringify(["live", provider, host, model]);
}

/** With the backoff, about four minutes of refusals. */
const MAX_UNASKED_STRIKES = 10;

/** Whether a pilot or a deadline may send live calls for a step that runs in Batch, in a run that began at `started`. */
export function takesLiveUnasked({ lane }: Route, { refusedAt = 0 }: QueueLimits, started: number): boolean {
  const { modes, mayRefuseLive } = adapterFor(lane.provider).limits(lane);
  return modes.includes("live") && !mayRefuseLive && refusedAt <= started;
}

export function hasWaitedEnough({ strikes = 0 }: QueueLimits): boolean {
  return strikes >= MAX_UNASKED_STRIKES;
}
