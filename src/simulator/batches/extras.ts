import { isDeepStrictEqual } from "node:util";
import { hashOf } from "../answers/answer-for.ts";
import type { CacheRule, Prefix } from "./caching.ts";

/** What a text request asks for that changes its bill. */
export interface Asked {
  /** A web search tool. */
  searches?: boolean;
  /** A stored prompt, conversation or cache. */
  recalls?: boolean;
  cache?: CacheRule;
  tier?: unknown;
}

/** What that comes to for one row. */
export interface Extras {
  searches: number;
  /** Input that the request itself does not hold. The cached tokens are among it. */
  addedTokens: number;
  cachedTokens: number;
  prefix: Prefix | undefined;
  /** Batch takes no notice of it. */
  tier: "flex" | "priority" | undefined;
}

export const NO_EXTRAS: Extras = {
  searches: 0,
  addedTokens: 0,
  cachedTokens: 0,
  prefix: undefined,
  tier: undefined,
};
const TOKENS_PER_SEARCH = 8000;
const RECALLED_TOKENS = 20_000;

let last = NO_EXTRAS;

/** Neighbours that are alike get one object, and so share their task. */
export function extrasOf(
  prompt: string,
  { searches: maySearch, recalls, tier: named }: Asked,
  prefix: Prefix | undefined,
): Extras {
  const tier = named === "flex" || named === "priority" ? named : undefined;
  if (!maySearch && !recalls && !prefix && !tier) return NO_EXTRAS;
  const searches = maySearch ? 1 + (hashOf(prompt) % 3) : 0;
  const cachedTokens = recalls ? RECALLED_TOKENS : 0;
  const extras = {
    searches,
    addedTokens: searches * TOKENS_PER_SEARCH + cachedTokens,
    cachedTokens,
    prefix,
    tier,
  } as const;
  if (!isDeepStrictEqual(extras, last)) last = extras;
  return last;
}

/** Whether a request's `tools` has one for searching the web, in any provider's spelling. */
export function hasSearchTool(tools: unknown): boolean {
  return tools !== undefined && /"type":"web_search|"google_?search":/i.test(JSON.stringify(tools));
}
