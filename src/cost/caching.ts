import type { BatchTally, TokenRates } from "../ledger/batches/batch.ts";
import { latestCacheUse } from "../ledger/batches/totals.ts";
import type { Sql } from "../ledger/ledger.ts";
import type { Route } from "../plan/plan.ts";
import type { Mode } from "../providers/adapter.ts";
import { adapterFor } from "../providers/adapter-for.ts";
import { ratesFor } from "./prices.ts";

/** A first request writes and cannot read, so fewer than this would not make up for it at a hit rate of 30%. */
export const FEWEST_CACHED_REQUESTS = 20;
const ENOUGH_WATCHED_REQUESTS = 100;
/** Then marks are tried again. */
const REMEMBER_MS = 30 * 24 * 3_600_000;

type CacheUse = Pick<BatchTally, "cachedTokens" | "cacheWriteTokens">;

/** What some use of the cache cost beyond plain input. A saving is negative. */
export function cacheEffectMicroUsd({ cachedTokens, cacheWriteTokens }: CacheUse, rates: TokenRates): number {
  return cachedTokens * (rates.cachedInput - rates.input) + cacheWriteTokens * (rates.cacheWrite - rates.input);
}

/** Whether a route's latest marked requests paid more to write the cache than they saved by reading it. */
export async function marksCostMore(db: Sql, route: Route, mode: Mode, nowMs: number): Promise<boolean> {
  if (!route.price || !adapterFor(route.lane.provider).limits(route.lane).cacheTokens) return false;
  const rates = ratesFor(route.price, 0, "batch");
  let [requests, effect] = [0, 0];
  for (const use of await latestCacheUse(db, route.definition, {
    live: mode !== "batch",
    sinceMs: nowMs - REMEMBER_MS,
  })) {
    requests += use.billed;
    effect += cacheEffectMicroUsd(use, rates);
    if (requests >= ENOUGH_WATCHED_REQUESTS) return effect > 0;
  }
  return false;
}

/** The saving on some tokens of each of a route's requests, if nine requests in ten find them in the cache. */
export function likelySavingUsd({ price }: Route, mode: Mode, tokens: number): number {
  const use = { cachedTokens: 0.9 * tokens, cacheWriteTokens: 0.1 * tokens };
  return price ? -cacheEffectMicroUsd(use, ratesFor(price, 0, mode === "live" ? "standard" : mode)) / 1e6 : 0;
}
