import type { Json, JsonObject } from "../../json/json.ts";

/** From GPT-5.6 a prefix is found only where a breakpoint ends it. Earlier models find it unasked, and refuse one. */
const TAKES_BREAKPOINTS = /^gpt-(5\.[6-9]|[6-9])/;
const BREAKPOINT = { mode: "explicit" };

export function withCachedPrefix(body: JsonObject, prefix: string, rest: string | undefined): JsonObject {
  if (!TAKES_BREAKPOINTS.test(String(body.model))) return body;
  const { messages, input } = body;
  const type = Array.isArray(messages) ? "text" : "input_text";
  const cached = { type, text: prefix, prompt_cache_breakpoint: BREAKPOINT };
  const content = rest === undefined ? [cached] : [cached, { type, text: rest }];
  if (Array.isArray(messages)) return { ...body, messages: messages.with(0, { role: "system", content }) };
  // `instructions` is plain text, which can hold no breakpoint.
  const turns = typeof input === "string" ? [{ role: "user", content: input }] : (input as Json[]);
  return { ...body, instructions: undefined, input: [{ role: "developer", content }, ...turns] };
}
