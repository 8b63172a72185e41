import { isJsonObject, type Json, type JsonObject } from "../json/json.ts";
import type { Step } from "./job-schema.ts";

/** The providers' own names for a step's `max_output_tokens`. A dot leads into an object. */
const CAP_PARAMS = [
  "max_output_tokens",
  "max_completion_tokens",
  "max_tokens",
  "generationConfig.maxOutputTokens",
] as const;
export type CapParam = (typeof CAP_PARAMS)[number];

/** The output caps that a step's `params`, or a request's body, sets under any provider's name. */
export function capsIn(params: JsonObject | undefined): { name: CapParam; value: Json }[] {
  return CAP_PARAMS.flatMap((name) => {
    let value: Json | undefined = params;
    for (const key of name.split(".")) value = isJsonObject(value) ? value[key] : undefined;
    return value === undefined ? [] : { name, value };
  });
}

/** An object that held only a cap goes with it. */
export function withoutCaps(params: JsonObject | undefined): JsonObject | undefined {
  return capsIn(params).reduce((rest, { name }) => replaced(rest, name.split("."), undefined), params);
}

/** `params` with this cap, under this name, in place of any that it had. */
export function withCap(params: JsonObject | undefined, name: CapParam, tokens: number): JsonObject {
  return replaced(withoutCaps(params), name.split("."), tokens) as JsonObject;
}

/** A step's `params` as they would be written with no `max_output_tokens` key. That form is what is sent and labelled. */
export function paramsWithCap({ params, max_output_tokens }: Step, name: CapParam | undefined): JsonObject | undefined {
  return max_output_tokens === undefined || name === undefined ? params : withCap(params, name, max_output_tokens);
}

function replaced(object: JsonObject = {}, [key = "", ...rest]: string[], tokens?: number): JsonObject | undefined {
  const { [key]: was, ...others } = object;
  // What should be an object and is not stays as it is, for the provider's checks to refuse.
  if (rest.length > 0 && was != null && !isJsonObject(was)) return object;
  const value = rest.length === 0 ? tokens : replaced(isJsonObject(was) ? was : {}, rest, tokens);
  if (value !== undefined) return { ...object, [key]: value };
  return Object.keys(others).length > 0 ? others : undefined;
}
