import type { JsonObject } from "../../json/json.ts";
import type { Compiled } from "../adapter.ts";
import { OPENAI_MARK, partMarker, withMarkedTurn } from "../requests/cache-marks.ts";
import { CHAT, RESPONSES } from "./endpoints.ts";

/** From OpenAI's guide to prompt caching. */
export const CACHE_TOKENS = 1024;

/** From GPT-5.6 a prefix is found only where a breakpoint ends it. Earlier models find it unasked, and refuse one. */
const TAKES_BREAKPOINTS = /^gpt-(5\.[6-9]|[6-9])/;
/** Without this, all of a long request is written to the cache, at a higher price, though no other will read it. */
const ONLY_WHERE_MARKED = { mode: "explicit" };

export function cacheMarker(model: string, endpoint: string): Compiled["withCacheMark"] {
  if (!TAKES_BREAKPOINTS.test(model) || (endpoint !== CHAT && endpoint !== RESPONSES)) return undefined;
  const marked = partMarker(endpoint === CHAT ? "text" : "input_text", OPENAI_MARK);

  return (body, { system = "", prompt = "", examples, images, files }, shared) => {
    if (body.prompt_cache_options !== undefined || body.prompt_cache_retention !== undefined) return body;
    if (!shared) {
      const mayBeLong = system.length + prompt.length >= CACHE_TOKENS || examples || images.length > 0 || files?.length;
      return mayBeLong ? { ...body, prompt_cache_options: ONLY_WHERE_MARKED } : body;
    }
    const sent = {
      ...body,
      prompt_cache_options: ONLY_WHERE_MARKED,
      prompt_cache_key: body.prompt_cache_key ?? `rowmill-${shared.key}`,
    };
    const mark = (text: string): JsonObject[] => marked(text, shared.text || text);
    if (endpoint === CHAT)
      return {
        ...sent,
        messages: withMarkedTurn(
          body.messages as JsonObject[],
          { system: 0, examples: -2, prompt: -1 }[shared.part],
          mark,
        ),
      };

    const turns =
      typeof body.input === "string" ? [{ role: "user", content: body.input }] : (body.input as JsonObject[]);
    // Neither `instructions` nor the model's own turn can hold a breakpoint.
    if (shared.part !== "system")
      return { ...sent, input: withMarkedTurn(turns, shared.part === "examples" ? -3 : -1, mark) };
    return { ...sent, instructions: undefined, input: [{ role: "developer", content: mark(system) }, ...turns] };
  };
}
