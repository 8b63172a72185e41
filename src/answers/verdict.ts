import type { JsonObject } from "../json/json.ts";

/** What a judge answers in. The reason comes first, so that the model has given it by the time it decides. A stored format. */
export const VERDICT_SCHEMA: JsonObject = {
  title: "Verdict on an answer",
  type: "object",
  properties: { reason: { type: "string" }, passes: { type: "boolean" } },
};

const MAX_REASON_CHARACTERS = 600;

/** For the text of a usable answer: why the judge says no. Nothing if it says yes, or is no judge's. */
export function objectionIn(text: string, schema: JsonObject | undefined): string | undefined {
  if (schema?.title !== VERDICT_SCHEMA.title) return undefined;
  const { reason, passes } = JSON.parse(text);
  return passes === false ? String(reason).slice(0, MAX_REASON_CHARACTERS).toWellFormed() : undefined;
}
