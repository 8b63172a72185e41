import type { JsonObject } from "../../json/json.ts";

/**
 * Five minutes, at 1.25 times the price to write. Anthropic's batch guide puts hits as low as 30%, where an hour's
 * writes, at twice the price, would cost more than no cache.
 */
const MARKER = { type: "ephemeral" };

export function withCachedPrefix(body: JsonObject, prefix: string, rest: string | undefined): JsonObject {
  // A longer life may not follow a shorter one, so a step's own setting serves here too.
  const cached = { type: "text", text: prefix, cache_control: body.cache_control ?? MARKER };
  return { ...body, system: rest === undefined ? [cached] : [cached, { type: "text", text: rest }] };
}
