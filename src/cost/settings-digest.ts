import { hash } from "node:crypto";
import type { Json } from "../json/json.ts";
import { stringifyJson } from "../json/stringify-json.ts";
import { laneKey, paramsIn, type Route } from "../plan/plan.ts";

/** The same for definitions of a step that differ only in their wording, so that one's sample can price the next. */
export function settingsDigest({ step, lane, options }: Route): string {
  const { examples, images, files, schema, choose_from } = options;
  const settings = [
    step,
    laneKey(lane),
    { examples, images, files, schema, choose_from, params: paramsIn(lane, options) },
  ] as Json;
  return hash("sha256", stringifyJson(settings, "sorted")).slice(0, 16);
}
