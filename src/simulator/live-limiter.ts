import type { Row } from "./batches/row.ts";
import type { ProviderName } from "./calls.ts";
import { Rejection } from "./http/rejection.ts";
import type { LiveLimits } from "./options.ts";

interface Bucket {
  name: "requests" | "tokens";
  size: number;
  perMs: number;
  level: number;
}

/** Holds live calls to the limits of an account. */
export class LiveLimiter {
  /** The calls that have been taken, and not yet answered. */
  inFlight = 0;
  mostInFlight = 0;
  readonly #limits: LiveLimits;
  readonly #now: () => number;
  readonly #buckets: Bucket[];
  #filledAtMs: number;

  constructor(limits: LiveLimits, now: () => number) {
    const { requestsPerMinute: requests, tokensPerMinute: tokens, burstMs = 60_000 } = limits;
    this.#limits = limits;
    this.#now = now;
    this.#filledAtMs = -Infinity;
    this.#buckets = Object.entries({ requests, tokens }).flatMap(([name, perMinute]) => {
      const size = ((perMinute ?? 0) * burstMs) / 60_000;
      return perMinute ? { name: name as Bucket["name"], size, perMs: perMinute / 60_000, level: size } : [];
    });
  }

  /** Throws unless there is room for the call. */
  admit({ inputTokens, task }: Row): void {
    const nowMs = this.#now();
    for (const bucket of this.#buckets)
      bucket.level = Math.min(bucket.size, bucket.level + bucket.perMs * (nowMs - this.#filledAtMs));
    this.#filledAtMs = nowMs;
    if (this.inFlight >= (this.#limits.atOnce ?? Infinity))
      throw new Rejection("rate_limited", "Too many concurrent requests.", { retryAfterSeconds: null });

    const tokens = inputTokens + (task.kind === "text" && task.maxTokens < Infinity ? task.maxTokens : 0);
    const costIn = ({ name }: Bucket): number => (name === "requests" ? 1 : tokens);
    for (const bucket of this.#buckets) {
      if (costIn(bucket) > bucket.size)
        throw new Rejection("rate_limited", `Request too large: the limit is ${bucket.size} tokens.`, {
          code: "rate_limit_exceeded",
        });
      const waitMs = (costIn(bucket) - bucket.level) / bucket.perMs;
      if (waitMs > 0) throw new Rejection("rate_limited", "", { retryAfterSeconds: Math.ceil(waitMs / 1000) });
    }
    for (const bucket of this.#buckets) bucket.level -= costIn(bucket);
  }

  headersFor(provider: ProviderName): Record<string, string> {
    const headers: Record<string, string> = {};
    if (this.#limits.stated === false || provider === "gemini") return headers;
    for (const { name, size, perMs, level } of this.#buckets) {
      const fullInMs = (size - Math.floor(level)) / perMs;
      const reset =
        provider === "anthropic" ? new Date(this.#now() + fullInMs).toISOString() : `${(fullInMs / 1000).toFixed(3)}s`;
      for (const [field, value] of Object.entries({ limit: size, remaining: Math.floor(level), reset }))
        headers[provider === "anthropic" ? `anthropic-ratelimit-${name}-${field}` : `x-ratelimit-${field}-${name}`] =
          String(value);
    }
    return headers;
  }
}
