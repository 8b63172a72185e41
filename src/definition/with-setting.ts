import { z } from "zod";
import { isJsonObject } from "../json/json.ts";
import { parseJson } from "../json/parse-json.ts";
import { RowmillError } from "../problems/rowmill-error.ts";
import { type Step, stepSchema } from "./job-schema.ts";
import { capsIn, withoutCaps } from "./output-cap.ts";
import { MAX_JOB_DEPTH } from "./parse-job.ts";
import { excerpt } from "./template-error.ts";

const TEXT_KEYS = Object.entries(stepSchema.shape).flatMap(([key, schema]) =>
  schema.unwrap() instanceof z.ZodString ? [key] : [],
);

/** A step with `replaced` keys and then `settings`. A price is that of the model it was given with, so another model drops it. */
export function withSettings(step: object, settings: string[], replaced: object = {}): object {
  const changed = (base: object): Pick<Step, "model" | "provider"> =>
    settings.reduce(withSetting, { ...base, ...replaced });
  const { price: _price, ...unpriced } = step as Step;
  const { model, provider } = changed(step);
  const isOtherModel = model !== (unpriced.model ?? model) || provider !== (unpriced.provider ?? provider);
  return changed(isOtherModel ? unpriced : step);
}

/** A copy of a step with `params.temperature=0.5` or the like applied. Nothing after `=` unsets the key. */
export function withSetting(step: object, assignment: string): object {
  const equals = assignment.indexOf("=");
  const name = assignment.slice(0, Math.max(equals, 0)).trim();
  const path = name.split(".");
  if (path.length > MAX_JOB_DEPTH || path.some((key) => key === "" || key === "__proto__")) {
    const message = `${excerpt(assignment)} is not a setting. Write KEY=VALUE, as in max_output_tokens=2000.`;
    throw new RowmillError("invalid_setting", message);
  }
  const text = assignment.slice(equals + 1);
  const value = text === "" ? undefined : TEXT_KEYS.includes(name) ? text : jsonOrText(text);

  function replaced(parent: unknown, depth: number): unknown {
    const key = path[depth];
    if (key === undefined) return value;
    if (Array.isArray(parent) && /^\d+$/.test(key) && Number(key) <= parent.length) {
      const item = replaced(parent[Number(key)], depth + 1);
      return parent.toSpliced(Number(key), 1, ...(item === undefined ? [] : [item]));
    }
    const members = parent ?? {};
    if (!isJsonObject(members)) {
      const message = `${name} cannot be set, as ${path.slice(0, depth).join(".")} holds no "${key}". Set it whole.`;
      throw new RowmillError("invalid_setting", message);
    }
    const member = replaced(Object.hasOwn(members, key) ? members[key] : undefined, depth + 1);
    const copy = { ...members, [key]: member };
    if (member === undefined) delete copy[key];
    return copy;
  }

  const changed = replaced(step, 0) as Step;
  // The output cap has two spellings, and the one that is set takes the place of the other.
  if (name === "max_output_tokens" && capsIn(changed.params).length > 0) {
    const { params: given, ...rest } = changed;
    const params = withoutCaps(given);
    return params ? { ...rest, params } : rest;
  }
  if (capsIn((replaced({}, 0) as Step).params).length > 0) delete changed.max_output_tokens;
  return changed;
}

function jsonOrText(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}
