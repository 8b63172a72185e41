import { isObject } from "../http/fields.ts";

/** How a provider caches a request. */
export interface CacheRule {
  /** `marked` caches up to the last mark. `automatic` caches, at no charge, all that comes before the last user message. */
  finds: "marked" | "automatic";
  leastTokens: number;
  /** What is not read from the cache is then all written to it. */
  writesAll?: boolean;
  ttl?: "5m" | "1h";
}

/** What that comes to for one request. */
export interface Prefix {
  tokens: number;
  key: number;
  writes: "none" | "prefix" | "all";
  ttl: "5m" | "1h";
}

export function isMarked(part: unknown): boolean {
  return isObject(part) && Boolean(part.cache_control ?? part.prompt_cache_breakpoint);
}

/** Decides which requests find their prefix. The first of each never does, and the rest do at an even rate. */
export class Cache {
  readonly #hitRate: number;
  readonly #credits = new Map<string, number>();

  constructor(hitRate: number) {
    this.#hitRate = hitRate;
  }

  hits(model: string, { tokens, key }: Prefix): boolean {
    if (tokens === 0 || this.#hitRate === 0) return false;
    const name = `${model} ${key}`;
    const credit = (this.#credits.get(name) ?? -this.#hitRate) + this.#hitRate;
    const isHit = credit >= 1 - 1e-9;
    this.#credits.set(name, credit - Number(isHit));
    return isHit;
  }
}
