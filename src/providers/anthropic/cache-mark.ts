import type { JsonObject } from "../../json/json.ts";
import type { Compiled } from "../adapter.ts";
import { ANTHROPIC_MARK, partMarker, withMarkedTurn } from "../requests/cache-marks.ts";

/**
 * A mark lasts five minutes, at 1.25 times the price to write. Anthropic's batch guide puts hits as low as 30%, where an
 * hour's writes, at twice the price, would cost more than no cache.
 */
export function cacheMarker(): NonNullable<Compiled["withCacheMark"]> {
  const marked = partMarker("text", ANTHROPIC_MARK);
  return (body, _values, shared) => {
    if (!shared || body.cache_control !== undefined) return body;
    if (shared.part === "system") return { ...body, system: marked(body.system as string, shared.text) };
    const at = shared.part === "examples" ? -2 : -1;
    return {
      ...body,
      messages: withMarkedTurn(body.messages as JsonObject[], at, (text) => marked(text, shared.text || text)),
    };
  };
}
