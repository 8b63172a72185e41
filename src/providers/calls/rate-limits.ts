import { numberOf } from "../replies/fields.ts";

/** One of an account's limits on live calls, as a reply states it. It is a bucket that refills evenly. */
export interface RateLimit {
  name: RateName;
  limit: number;
  remaining: number;
  refillPerMs: number;
}

const NAMES = ["requests", "tokens", "input-tokens", "output-tokens"] as const;

type RateName = (typeof NAMES)[number];

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

const HEADERS = NAMES.flatMap((name) => [
  // OpenAI's, which others copy. The reset is the time until the bucket is full, as in 6m0s. Groq's holds a day's requests.
  {
    name,
    limit: `x-ratelimit-limit-${name}`,
    remaining: `x-ratelimit-remaining-${name}`,
    reset: `x-ratelimit-reset-${name}`,
  },
  // Anthropic's limits are all for a minute.
  { name, limit: `anthropic-ratelimit-${name}-limit`, remaining: `anthropic-ratelimit-${name}-remaining`, reset: "" },
]);

export function rateLimitsIn(header: (name: string) => string | undefined): RateLimit[] {
  const found: RateLimit[] = [];
  for (const names of HEADERS) {
    const limit = numberOf(header(names.limit));
    const remaining = limit ? numberOf(header(names.remaining)) : undefined;
    if (!limit || remaining === undefined) continue;
    const fullInMs = durationMs(header(names.reset) ?? "");
    // A short reset is rounded too coarsely to give a rate.
    const refillPerMs = fullInMs >= 100 && remaining < limit ? (limit - remaining) / fullInMs : limit / 60_000;
    found.push({ name: names.name, limit, remaining, refillPerMs });
  }
  return found;
}

function durationMs(text: string): number {
  let ms = 0;
  for (const [, amount, unit = ""] of text.matchAll(/(\d+(?:\.\d+)?)(ms|s|m|h)/g))
    ms += Number(amount) * (UNIT_MS[unit] as number);
  return ms;
}
