import { distance } from "fastest-levenshtein";
import { isJsonObject, type Json, type JsonObject } from "../../json/json.ts";
import { stringifyJson } from "../../json/stringify-json.ts";
import type { Findings } from "../../problems/problem.ts";
import { advise } from "../../problems/remedies.ts";
import { FROM_ROW } from "./from-row.ts";

/** Returns what the value must be, if it is not that. Anything else that it finds goes to `findings`. */
export type Rule = (value: Json, findings: Findings) => string | undefined;

/** The fields that an endpoint, or one object in its body, takes. */
export interface Params {
  /** For messages: "The Responses endpoint". */
  title: string;
  rules: Map<string, Rule>;
  /** What to do about a field that people bring from elsewhere. */
  advice: Map<string, string>;
  /** What stands before a field's name in a step. */
  prefix: string;
}

/** Reasoning is billed as output and comes first, so under this a model may have nothing left for its answer. */
const SMALL_OUTPUT_CAP_TOKENS = 500;
/** For a cap in `params` under another provider's name. */
export const USE_STEP_CAP = 'Set "max_output_tokens" on the step, outside params.';
const LONG_NAME_LETTERS = 8;

export const anything: Rule = () => undefined;
export const text: Rule = (value) => (typeof value === "string" ? undefined : "text");
export const list: Rule = (value) => (Array.isArray(value) ? undefined : "a list");
export const object: Rule = (value) => (isJsonObject(value) ? undefined : "an object");
export const boolean: Rule = (value) => (typeof value === "boolean" ? undefined : "true or false");
export const off: Rule = (value) => (value === false ? undefined : "false, or left out, in a batch");

export function between(least: number, most: number): Rule {
  return (value) =>
    typeof value === "number" && value >= least && value <= most ? undefined : `a number from ${least} to ${most}`;
}

export function whole(least: number, most = Number.POSITIVE_INFINITY): Rule {
  const expected = `a whole number ${Number.isFinite(most) ? `from ${least} to ${most}` : `of at least ${least}`}`;
  return (value) =>
    typeof value === "number" && Number.isInteger(value) && value >= least && value <= most ? undefined : expected;
}

export function oneOf(...choices: string[]): Rule {
  return (value) => (choices.includes(value as string) ? undefined : `one of ${choices.join(", ")}`);
}

/** For choices to which the provider adds: a slip of one is refused, and any other text is sent with a warning. */
export function usuallyOneOf(field: string, choices: string[]): Rule {
  const expected = `one of ${choices.join(", ")}`;
  return (value, findings) => {
    if (choices.includes(value as string)) return undefined;
    if (typeof value !== "string" || choices.some((choice) => isNearMiss(value, choice))) return expected;
    const message = `${field} is usually ${expected}, so ${stringifyJson(value)} may be refused.`;
    findings.warning("unconfirmed_parameter", message, `params.${field}`);
    return undefined;
  };
}

/** An object at `path` in the body, whose fields are checked as the body's are. */
export function objectOf(path: string, fields: string[], rules: Record<string, Rule> = {}): Rule {
  const known = params(`The parameter ${path}`, withPublished(fields, rules), {}, `params.${path}.`);
  return (value, findings) => {
    if (!isJsonObject(value)) return "an object";
    checkParams(value, known, findings);
    return undefined;
  };
}

/** `rules`, and no rule for each other field in the provider's SDK. */
export function withPublished(fields: string[], rules: Record<string, Rule>): Record<string, Rule> {
  return { ...Object.fromEntries(fields.map((name) => [name, anything])), ...rules };
}

/** A field that has advice is refused, even if it has a rule. */
export function params(
  title: string,
  rules: Record<string, Rule>,
  advice: Record<string, string> = {},
  prefix = "params.",
): Params {
  const taken = Object.entries(rules).filter(([name]) => !Object.hasOwn(advice, name));
  return { title, rules: new Map(taken), advice: new Map(Object.entries(advice)), prefix };
}

/** Null stands for a field's default. */
export function checkParams(body: JsonObject, known: Params, findings: Findings): void {
  for (const name in body) {
    const value = body[name];
    if (value === undefined) continue;
    const rule = known.rules.get(name);
    if (rule === undefined) reportUnknown(name, known, findings);
    else if (value !== null && value !== FROM_ROW) {
      const expected = rule(value, findings);
      if (expected !== undefined) findings.problem("bad_parameter", mustBe(name, expected, value), known.prefix + name);
    }
  }
}

/** Providers add fields faster than rowmill is released, so one that we do not know is sent unless it is a mistake. */
function reportUnknown(name: string, { title, rules, advice, prefix }: Params, findings: Findings): void {
  const meant = advice.has(name) ? undefined : [...rules.keys()].find((known) => isNearMiss(name, known));
  const remedy = meant === undefined ? advice.get(name) : `Did you mean "${meant}"?`;
  if (remedy) findings.problem("unknown_parameter", `${title} does not take "${name}". ${remedy}`, prefix + name);
  else
    findings.warning(
      "unconfirmed_parameter",
      `${title} is not known to take "${name}", and may be refused.`,
      prefix + name,
    );
}

/** A slip of a letter or two, letters out of order, the same words joined in another way, or a long name with a word left off. */
function isNearMiss(name: string, known: string): boolean {
  const [typed, meant] = [lettersOf(name), lettersOf(known)];
  if (typed.length >= LONG_NAME_LETTERS && meant.includes(typed)) return true;
  if ([...typed].sort().join() === [...meant].sort().join()) return true;
  return distance(typed, meant) <= Math.min(2, Math.floor(meant.length / 3));
}

function lettersOf(name: string): string {
  return name.toLowerCase().replace(/[_\s-]/g, "");
}

export function mustBe(name: string, expected: string, value: Json): string {
  const isNumberAsText = typeof value === "string" && expected.includes("number") && /^\s*-?[\d.]+\s*$/.test(value);
  const shown = stringifyJson(value);
  const brief = shown.length > 60 ? `${shown.slice(0, 60).toWellFormed()}…` : shown;
  return `${name} must be ${expected}, and is ${brief}.${isNumberAsText ? " That is text: in a template, add | number." : ""}`;
}

/** Returns the cap, if the request has one. */
export function outputCap(cap: Json | undefined, name: string, findings: Findings): number | undefined {
  if (typeof cap !== "number" || cap <= 0) return undefined;
  if (cap < SMALL_OUTPUT_CAP_TOKENS) {
    findings.warning(
      "small_output_cap",
      advise(
        `The output cap is ${cap}. Reasoning counts towards it, and an answer that is cut off is billed and fails${cap === 1 ? " if it has no text" : ""}.`,
        "try_sample",
      ),
      `params.${name}`,
    );
  }
  return cap;
}

/** Adds a step's `params` to the body that the step made. Objects merge; nothing that the step set is replaced. */
export function withParams(
  body: JsonObject,
  added: JsonObject | undefined,
  findings: Findings,
  prefix = "params.",
): JsonObject {
  if (added === undefined) return body;
  // Not a spread, to which V8 adds keys several times more slowly.
  const merged = Object.assign({}, body);
  for (const name in added) {
    const other = added[name];
    if (other === undefined || name === "__proto__") continue;
    const own = Object.hasOwn(body, name) ? body[name] : undefined;
    if (own === undefined) merged[name] = other;
    else if (isJsonObject(own) && isJsonObject(other))
      merged[name] = withParams(own, other, findings, `${prefix}${name}.`);
    else if (!isJsonObject(own) || other !== FROM_ROW) {
      const field = prefix + name;
      findings.problem("parameter_conflict", `${field} would replace what the step itself sets. Leave it out.`, field);
    }
  }
  return merged;
}
