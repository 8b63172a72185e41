import { hash } from "node:crypto";
import { choiceLines } from "../../definition/choices/choice-lines.ts";
import type { Step } from "../../definition/job-schema.ts";
import { normalText } from "../../definition/normal-text.ts";
import { isJsonObject, type Json } from "../../json/json.ts";
import { stringifyJson } from "../../json/stringify-json.ts";
import { askedTemplates, inputColumnsIn } from "../../plan/pipeline/step-graph.ts";
import type { Route } from "../../plan/plan.ts";
import { normalHost } from "../../providers/calls/credentials.ts";

/** The keys of a step that say what the model is asked. Price, limits and the like do not. `choose_from` does, but holds no templates. */
const ASKED_KEYS = ["kind", "system", "prompt", "images", "schema", "input", "params"] as const;

/** The one column of a ready-made request, as far as its basis goes: all of its JSON. */
export const WHOLE_REQUEST = "\0request";

const known = new WeakMap<Route, Record<string, string>>();

/** The part of a cell's basis that is the same for all rows, by key. The rest is the values and the images that it reads. */
function questionOf(route: Route): Record<string, string> {
  let question = known.get(route);
  if (question) return question;
  const { provider, host, model, endpoint } = route.lane;
  const asked = ASKED_KEYS.map((key) => [key, stringifyJson(withNormalText(route.options[key] as Json), "sorted")]);
  question = { provider, host: normalHost(host), model, endpoint, ...Object.fromEntries(asked) } as Record<
    string,
    string
  >;
  // Only where there is a list, since stored labels were made from the questions of steps that had none.
  const list = route.options.choose_from;
  if (list) question.choose_from = hash("sha256", normalText(choiceLines(list).join("\n")));
  known.set(route, question);
  return question;
}

/** The keys in which two routes ask something else. */
export function changedKeys(one: Route, other: Route): string[] {
  const [before, after] = [questionOf(one), questionOf(other)];
  return Object.keys({ ...after, ...before }).filter((key) => before[key] !== after[key]);
}

/** Equal for two routes of one step that have no `changedKeys`. */
export function questionText(route: Route): string {
  return JSON.stringify([route.step, questionOf(route)]);
}

/** Whether two steps ask the same, as a step does that has only been renamed. */
export function asksTheSame(one: Step, other: Step): boolean {
  const keys = [...ASKED_KEYS, "choose_from", "model", "format"] as const;
  return keys.every((key) => stringifyJson(one[key] as Json, "sorted") === stringifyJson(other[key] as Json, "sorted"));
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

/** Whether an answer on one route fills all the columns of another. */
export function givesColumnsOf({ options: was }: Route, { options: now }: Route): boolean {
  const fieldsOf = ({ schema }: Step): string[] =>
    isJsonObject(schema?.properties) ? Object.keys(schema.properties) : [];
  const [had, wanted] = [fieldsOf(was), fieldsOf(now)];
  const hasFields = wanted.length === 0 ? had.length === 0 : wanted.every((field) => had.includes(field));
  return hasFields && (was.kind ?? "text") === (now.kind ?? "text") && !was.format === !now.format;
}
