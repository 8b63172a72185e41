import { z } from "zod";
import { isJsonObject, type Json } from "../json/json.ts";
import { parseJson } from "../json/parse-json.ts";
import { stringifyJson } from "../json/stringify-json.ts";
import { RowmillError } from "../problems/rowmill-error.ts";
import { type Step, stepSchema } from "./job-schema.ts";
import { capsIn, withoutCaps } from "./output-cap.ts";
import { MAX_JOB_DEPTH } from "./parse-job.ts";
import { excerpt } from "./template-error.ts";
import { fileUseOf, isFileRef } from "./written-job.ts";

const TEXT_KEYS = Object.entries(stepSchema.shape).flatMap(([key, schema]) =>
  schema.unwrap() instanceof z.ZodString ? [key] : [],
);

const FILE_KEYS = Object.entries(stepSchema.shape).flatMap(([key, schema]) => (fileUseOf(schema) ? [key] : []));

/** Among the provider's own fields, `file` is one like any other. */
const FREE_FORM = /^(?:params|input)\./;

/** A step with `replaced` keys and then `settings`. A price is that of the model it was given with, so another model drops it. */
export function withSettings(step: object, settings: string[], replaced: object = {}): object {
  const changed = (base: object): Pick<Step, "model" | "provider"> =>
    settings.reduce(withSetting, { ...base, ...replaced });
  const { price: _price, ...unpriced } = step as Step;
  const { model, provider } = changed(step);
  const isOtherModel = model !== (unpriced.model ?? model) || provider !== (unpriced.provider ?? provider);
  return changed(isOtherModel ? unpriced : step);
}

/** Nothing after `=` unsets the key. `system.file=brand.md` takes the place of whatever `system` was. */
export function parseSetting(assignment: string): { name: string; value: unknown } {
  const equals = assignment.indexOf("=");
  const name = assignment.slice(0, Math.max(equals, 0)).trim();
  const path = name.split(".");
  if (path.length > MAX_JOB_DEPTH || path.some((key) => key === "" || key === "__proto__")) {
    const message = `${excerpt(assignment)} is not a setting. Write KEY=VALUE, as in max_output_tokens=2000.`;
    throw new RowmillError("invalid_setting", message);
  }
  const text = assignment.slice(equals + 1);
  const holder = path.slice(0, -1).join(".");
  const namesFile = path.at(-1) === "file" && (FILE_KEYS.includes(holder) || /^(?:vars|for_each)\.[^.]+$/.test(holder));
  if (namesFile) return { name: holder, value: text === "" ? undefined : { file: text } };
  return { name, value: text === "" ? undefined : TEXT_KEYS.includes(name) ? text : jsonOrText(text) };
}

/** The assignment that `parseSetting` reads as this. */
export function settingText(name: string, value: unknown): string {
  return `${name}=${TEXT_KEYS.includes(name) ? value : stringifyJson(value as Json)}`;
}

/** A copy of a step with `params.max_output_tokens=2000` or the like applied. */
export function withSetting(step: object, assignment: string): object {
  const { name, value } = parseSetting(assignment);
  const path = name.split(".");

  function replaced(parent: unknown, depth: number): unknown {
    const key = path[depth];
    if (key === undefined) return value;
    if (Array.isArray(parent) && /^\d+$/.test(key) && Number(key) <= parent.length) {
      const item = replaced(parent[Number(key)], depth + 1);
      return parent.toSpliced(Number(key), 1, ...(item === undefined ? [] : [item]));
    }
    if (isFileRef(parent) && !FREE_FORM.test(name)) {
      const message = `${name} cannot be set, as ${path.slice(0, depth).join(".")} comes from ${parent.file}. Change that file, or name another.`;
      throw new RowmillError("invalid_setting", message);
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
