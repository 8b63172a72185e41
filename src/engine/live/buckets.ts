import type { RateLimit } from "../../providers/calls/rate-limits.ts";

/** When a call left, and how many of its lane had left by then, itself included. */
export interface Departure {
  atMs: number;
  nth: number;
}

/** Calls overtake each other on their way, so what a call takes is worked out from how many have been `answered`. */
type Reading = RateLimit & Departure & { answered: number };

interface Bucket {
  latest: Reading;
  /** An earlier reading, from which the next cost is worked out. */
  anchor: Reading;
  /** What one call takes, in the limit's own unit. Providers count tokens in ways of their own, so it is observed. */
  callCost: number;
  isCostMeasured: boolean;
}

const CALLS_PER_MEASURE = 20;
const OVERTAKING_MS = 1000;
/** A bucket that is fuller than this may have been full in between, and have lost some of its refill. */
const SURELY_UNFILLED = 0.8;

/** A little is left in a bucket. That slows nothing once it is being drawn as fast as it fills. */
const KEPT_SHARE = 0.03;

/** Follows the limits that a provider's replies state, and says how many more calls fit under them. */
export class Buckets {
  readonly #buckets = new Map<string, Bucket>();
  #answered = 0;

  get refillsPerMs(): Record<string, number> {
    return Object.fromEntries([...this.#buckets].map(([name, { latest }]) => [name, latest.refillPerMs]));
  }

  observe(limits: RateLimit[], departure: Departure, wasRefused: boolean): void {
    if (!wasRefused) this.#answered++;
    const answered = this.#answered;
    for (const limit of limits) {
      const reading = { ...limit, ...departure, answered };
      const known = this.#buckets.get(limit.name);
      const isCounted = limit.name === "requests";
      const guess = isCounted
        ? 1
        : Math.max(1, Math.min(limit.limit / CALLS_PER_MEASURE, (limit.limit - limit.remaining) / (answered || 1)));
      if (!known)
        this.#buckets.set(limit.name, { latest: reading, anchor: reading, callCost: guess, isCostMeasured: isCounted });
      if (!known || reading.nth < known.latest.nth) continue;
      // A call may have overtaken others that left before it, so one that left soon after the latest is believed only if it shows less.
      if (reading.atMs - known.latest.atMs >= OVERTAKING_MS || reading.remaining < levelOf(known, reading))
        known.latest = reading;
      const { anchor } = known;
      const calls = answered - anchor.answered;
      if (isCounted || calls < CALLS_PER_MEASURE) continue;
      if (Math.max(anchor.remaining, reading.remaining) < SURELY_UNFILLED * limit.limit) {
        const cost = (anchor.remaining + limit.refillPerMs * (reading.atMs - anchor.atMs) - reading.remaining) / calls;
        known.callCost = Math.max(
          1,
          Math.min(limit.limit / 2, known.isCostMeasured ? (known.callCost + cost) / 2 : cost),
        );
        known.isCostMeasured = true;
      } else if (!known.isCostMeasured) known.callCost = guess;
      known.anchor = reading;
    }
  }

  /** How many calls fit now, when `departed` have left in all, and how long it is until one does. */
  room(nowMs: number, departed: number): { calls: number; waitMs: number } {
    let [calls, waitMs] = [Infinity, 0];
    for (const bucket of this.#buckets.values()) {
      const {
        latest: { limit, refillPerMs },
        callCost,
      } = bucket;
      const kept = Math.max(0, Math.min(limit - callCost, callCost / 2 + KEPT_SHARE * limit));
      const level = levelOf(bucket, { atMs: nowMs, nth: departed }) - kept;
      calls = Math.min(calls, Math.max(0, Math.floor(level / callCost)));
      waitMs = Math.max(waitMs, (callCost - level) / refillPerMs);
    }
    return { calls, waitMs };
  }
}

function levelOf({ latest, callCost }: Bucket, { atMs, nth }: Departure): number {
  const { limit, remaining, refillPerMs } = latest;
  return Math.min(limit, remaining + refillPerMs * (atMs - latest.atMs) - (nth - latest.nth) * callCost);
}
