import { hash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { choiceLines } from "../../definition/choices/choice-lines.ts";
import type { Step } from "../../definition/job-schema.ts";
import { normalText } from "../../definition/normal-text.ts";
import { capsIn, withoutCaps } from "../../definition/output-cap.ts";
import { topProperties } from "../../definition/schema-forms.ts";
import { isJsonObject, type Json } from "../../json/json.ts";
import { stringifyJson } from "../../json/stringify-json.ts";
import { askedTemplates, inputColumnsIn } from "../../plan/pipeline/step-graph.ts";
import { paramsIn, type Route } from "../../plan/plan.ts";
import { normalHost } from "../../providers/calls/credentials.ts";

/** The keys of a step that say what the model is asked. Price, limits and the like do not. `choose_from` does, but holds no templates. */
const ASKED_KEYS = ["kind", "system", "prompt", "images", "schema", "input", "params", "examples", "files"] as const;
/** Past cells are stored under labels that were made before these keys were, so a question has them only if they are set. */
const LATER_KEYS: string[] = ["examples", "files"];

/** The one column of a ready-made request, as far as its basis goes: all of its JSON. */
export const WHOLE_REQUEST = "\0request";

const known = new WeakMap<Route, Record<string, string>>();

/** The part of a cell's basis that is the same for all rows, by key. The rest is the values and the local files that it reads. */
function questionOf({ provider, host, model, endpoint }: Route["lane"], step: Step): Record<string, string> {
  const keys = ASKED_KEYS.filter((key) => step[key] !== undefined || !LATER_KEYS.includes(key));
  const asked = keys.map((key) => [key, stringifyJson(withNormalText(step[key] as Json), "sorted")]);
  // Only where there is a list, for the same reason as `LATER_KEYS`.
  if (step.choose_from)
    asked.push(["choose_from", hash("sha256", normalText(choiceLines(step.choose_from).join("\n")))]);
  return { provider, host: normalHost(host), model, endpoint, ...Object.fromEntries(asked) };
}

/** A step with one form for its output cap, however that is spelt. It serves only to be compared. */
function withOneCap(step: Step): Step {
  const given = [step.max_output_tokens ?? [], capsIn(step.params).map(({ value }) => value)].flat();
  return given.length === 0
    ? step
    : { ...step, params: { ...withoutCaps(step.params), max_output_tokens: [...new Set(given)] } };
}

function comparedQuestion(route: Route): Record<string, string> {
  if (!known.has(route)) known.set(route, questionOf(route.lane, withOneCap(route.options)));
  return known.get(route) as Record<string, string>;
}

/** The keys in which two routes ask something else. */
export function changedKeys(one: Route, other: Route): string[] {
  const [before, after] = [comparedQuestion(one), comparedQuestion(other)];
  const keys = Object.keys({ ...after, ...before }).filter((key) => before[key] !== after[key]);
  const isCapAlone = keys.includes("params") && isDeepStrictEqual(one.options.params, other.options.params);
  return isCapAlone ? keys.with(keys.indexOf("params"), "max_output_tokens") : keys;
}

/** Whether two routes are of one step, and have no `changedKeys`. */
export function isSameQuestion(one: Route, other: Route): boolean {
  return one.step === other.step && changedKeys(one, other).length === 0;
}

/** What a route's past cells are labelled by, and so a stored format. Chat has two names for its cap, and a text for each. */
export function questionText({ step, lane, options }: Route): string {
  return JSON.stringify([step, questionOf(lane, { ...options, params: paramsIn(lane, options) })]);
}

/** Whether two steps ask the same, as a step does that has only been renamed. */
export function asksTheSame(one: Step, other: Step): boolean {
  return askedText(one) === askedText(other);
}

/** Equal for steps that ask the same. Decisions store a digest of it. */
export function askedText(step: Step): string {
  const asked = withOneCap(step);
  const keys = [...ASKED_KEYS, "choose_from", "model", "format"] as const;
  return stringifyJson(Object.fromEntries(keys.map((key) => [key, asked[key] as Json])), "sorted");
}

/** The columns of the input that a step's request is made from. `results` are those of other steps that it reads. */
export function columnsRead(step: Step, columns: string[], results: string[] = []): string[] {
  return inputColumnsIn(askedTemplates(step), columns, results);
}

function withNormalText(json: Json | undefined): Json | undefined {
  if (typeof json === "string") return normalText(json);
  if (Array.isArray(json)) return json.map(withNormalText) as Json[];
  return isJsonObject(json)
    ? Object.fromEntries(Object.entries(json).map(([key, value]) => [key, withNormalText(value)]))
    : json;
}

const fitting = new WeakMap<Step, WeakMap<Step, boolean>>();

/** Whether an answer on one route fills all the columns of another, each with a value of its type. */
export function givesColumnsOf({ options: was }: Route, { options: now }: Route): boolean {
  const known = fitting.get(was) ?? new WeakMap<Step, boolean>();
  fitting.set(was, known);
  if (!known.has(now)) {
    const [had, wanted] = [topProperties(was.schema ?? {}), topProperties(now.schema ?? {})];
    const hasFields = wanted.size === 0 ? had.size === 0 : hasAllOf(had, wanted);
    known.set(now, hasFields && (was.kind ?? "text") === (now.kind ?? "text") && !was.format === !now.format);
  }
  return known.get(now) as boolean;
}

function hasAllOf(had: Map<string, Json | undefined>, wanted: Map<string, Json | undefined>): boolean {
  return [...wanted].every(([field, schema]) => had.has(field) && hasShapeOf(had.get(field), schema));
}

/** Only types count. A tighter limit, such as a length, is meant for the answers that are still to come. */
function hasShapeOf(was: Json | undefined, now: Json | undefined): boolean {
  if (!isJsonObject(was) || !isJsonObject(now)) return true;
  const [had, wanted] = [[was.type ?? []].flat(), [now.type ?? []].flat()];
  const isWanted = (type: Json): boolean => wanted.includes(type) || (type === "integer" && wanted.includes("number"));
  if (wanted.length > 0 && !had.every(isWanted)) return false;
  return hasShapeOf(was.items, now.items) && hasAllOf(topProperties(was), topProperties(now));
}

const offered = new WeakMap<Step, Set<string>>();

/** The lines of a route's `choose_from`, if it has one. */
export function linesOffered({ options }: Route): Set<string> | undefined {
  if (options.choose_from && !offered.has(options)) offered.set(options, new Set(choiceLines(options.choose_from)));
  return offered.get(options);
}

/** Whether every answer on one route is a line of another's `choose_from`, if that has one. */
export function offersLinesOf(was: Route, now: Route): boolean {
  const [had, lines] = [linesOffered(was), linesOffered(now)];
  return !lines || (had !== undefined && [...had].every((line) => lines.has(line)));
}
