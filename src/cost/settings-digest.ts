import { hash } from "node:crypto";
import type { Json } from "../json/json.ts";
import { stringifyJson } from "../json/stringify-json.ts";
import { laneKey, type Route } from "../plan/plan.ts";

/** The same for definitions of a step that differ only in their wording, so that one's sample can price the next. */
export function settingsDigest({ step, lane, options: { images, schema, choose_from, params } }: Route): string {
  const settings = [step, laneKey(lane), { images, schema, choose_from, params }] as Json;
  return hash("sha256", stringifyJson(settings, "sorted")).slice(0, 16);
}
