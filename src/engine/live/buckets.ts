import type { RateLimit } from "../../providers/calls/rate-limits.ts";

/** When a call left, and how many of its lane had left by then, itself included. */
export interface Departure {
  atMs: number;
  nth: number;
}

type Reading = RateLimit & Departure;

interface Bucket {
  latest: Reading;
  /** An earlier reading, from which the next cost is worked out. */
  anchor: Reading;
  /** What one call takes, in the limit's own unit. Providers count tokens in ways of their own, so it is observed. */
  callCost: number;
  isCostMeasured: boolean;
}

const CALLS_PER_MEASURE = 20;
/** A bucket that is fuller than this may have been full in between, and have lost some of its refill. */
const SURELY_UNFILLED = 0.8;

/** Follows the limits that a provider's replies state, and says how many more calls fit under them. */
export class Buckets {
  readonly #buckets = new Map<string, Bucket>();

  get refillsPerMs(): Record<string, number> {
    return Object.fromEntries([...this.#buckets].map(([name, { latest }]) => [name, latest.refillPerMs]));
  }

  observe(limits: RateLimit[], departure: Departure): void {
    for (const limit of limits) {
      const reading = { ...limit, ...departure };
      const known = this.#buckets.get(limit.name);
      const isCounted = limit.name === "requests";
      const guess = isCounted
        ? 1
        : Math.max(1, Math.min(limit.limit / CALLS_PER_MEASURE, (limit.limit - limit.remaining) / departure.nth));
      if (!known)
        this.#buckets.set(limit.name, { latest: reading, anchor: reading, callCost: guess, isCostMeasured: isCounted });
      if (!known || reading.nth < known.latest.nth) continue;
      known.latest = reading;
      const { anchor } = known;
      const calls = reading.nth - anchor.nth;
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
    for (const { latest, callCost } of this.#buckets.values()) {
      const { limit, remaining, refillPerMs, atMs, nth } = latest;
      const level = Math.min(limit, remaining + refillPerMs * (nowMs - atMs) - (departed - nth) * callCost);
      calls = Math.min(calls, Math.max(0, Math.floor(level / callCost)));
      waitMs = Math.max(waitMs, (callCost - level) / refillPerMs);
    }
    return { calls, waitMs };
  }
}
