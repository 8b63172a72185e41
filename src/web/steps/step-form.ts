import type { WrittenStep } from "../../definition/written-job.ts";
import type { JsonObject } from "../../json/json.ts";
import { parseExactly } from "../api.ts";
import { HOW_TO_TYPE_USD, typedUsd } from "../shared/format.ts";
import type { Kind } from "./models.ts";
import { kindOf, MODELS, textIn } from "./models.ts";

export type FieldType = "text" | "number" | "yes or no" | "list" | "one of" | "other";

export interface FieldForm {
  name: string;
  type: FieldType;
  /** For "one of", with commas between. */
  choices: string;
  /** Its schema as it was, which stays unless its type is changed. */
  was?: JsonObject;
}

/** What belongs to one kind of step. Text stays as it is typed until the step is saved. */
export interface KindForm {
  step: WrittenStep;
  answer: "text" | "fields" | "list";
  fields: FieldForm[];
  params: string;
  input: string;
  spendCap: string;
  prices: { input: string; output: string };
}

export interface StepForm {
  name: string;
  kind: Kind;
  /** The other kinds are kept, so that looking at one loses nothing. */
  kinds: Partial<Record<Kind, KindForm>>;
  /** The step as it was when this was begun, as JSON. */
  base: string;
}

const SCHEMAS: Record<string, JsonObject> = {
  text: { type: "string" },
  number: { type: "number" },
  "yes or no": { type: "boolean" },
  list: { type: "array", items: { type: "string" } },
};

const NEW_STEPS: Record<Kind, WrittenStep> = {
  text: { model: MODELS.text.openai?.[0], max_output_tokens: 2000 },
  image: { kind: "image", model: MODELS.image.openai?.[0] },
  embedding: { kind: "embedding", model: MODELS.embedding.openai?.[0] },
  sume: { provider: "sume" },
};

function fieldFormOf([name, was]: [string, JsonObject]): FieldForm {
  if (was.type === "string" && Array.isArray(was.enum))
    return { name, type: "one of", choices: was.enum.join(", "), was };
  const type = Object.keys(SCHEMAS).find((each) => SCHEMAS[each]?.type === was.type) ?? "other";
  return { name, type: type as FieldType, choices: "", was };
}

function propertiesOf({ schema }: WrittenStep): [string, JsonObject][] {
  return Object.entries(((schema as JsonObject | undefined)?.properties ?? {}) as Record<string, JsonObject>);
}

function kindFormOf(step: WrittenStep): KindForm {
  const { generation_spend_cap_usd: cap, ...others } = step.params ?? {};
  const params = typeof cap === "number" ? others : (step.params ?? {});
  const asText = (value: object = {}): string => (Object.keys(value).length > 0 ? JSON.stringify(value) : "");
  return {
    step,
    answer: step.choose_from ? "list" : step.schema ? "fields" : "text",
    fields: propertiesOf(step).map(fieldFormOf),
    params: asText(params),
    input: asText(step.input),
    spendCap: typeof cap === "number" ? String(cap) : "",
    prices: { input: String(step.price?.input ?? ""), output: String(step.price?.output ?? "") },
  };
}

export function formOf(name: string, saved: WrittenStep | undefined): StepForm {
  const step = saved ?? NEW_STEPS.text;
  return { name, kind: kindOf(step), kinds: { [kindOf(step)]: kindFormOf(step) }, base: JSON.stringify(saved ?? null) };
}

export function withKind(form: StepForm, kind: Kind): StepForm {
  const { prompt, when, group_by, for_each } = (form.kinds[form.kind] as KindForm).step;
  const next = form.kinds[kind] ?? kindFormOf(NEW_STEPS[kind]);
  return {
    ...form,
    kind,
    kinds: { ...form.kinds, [kind]: { ...next, step: { ...next.step, prompt, when, group_by, for_each } } },
  };
}

function tidied<List>(list: List): List {
  return Array.isArray(list)
    ? (list.map((each) => (typeof each === "string" ? each.trim() : each)).filter((each) => each !== "") as List)
    : list;
}

function schemaOf({ step, fields }: KindForm): WrittenStep["schema"] {
  if (step.schema && JSON.stringify(fields) === JSON.stringify(propertiesOf(step).map(fieldFormOf))) return step.schema;
  const names = fields.map(({ name }) => name.trim());
  const wrong = names.find((name, nth) => !/^\p{L}[\p{L}\p{N}_ -]*$/u.test(name) || names.indexOf(name) !== nth);
  if (names.length === 0) throw new Error("Add a field, or have the answer be plain text.");
  if (wrong !== undefined)
    throw new Error(
      `"${wrong}" cannot name a field. Give each its own name, in letters and digits. For a field with fixed values, choose the type "one of".`,
    );
  const properties = fields.map(({ type, choices, was }, nth) => {
    const before = was && fieldFormOf(["", was]);
    if (before?.type === type && before.choices === choices) return [names[nth], was];
    return [names[nth], SCHEMAS[type] ?? { type: "string", enum: tidied(choices.split(",")) }];
  });
  const { required: _required, ...rest } = (step.schema ?? {}) as JsonObject;
  return { ...rest, type: "object", properties: Object.fromEntries(properties) };
}

function objectIn(text: string, label: string): JsonObject | undefined {
  if (text.trim() === "") return undefined;
  try {
    const value = parseExactly(text);
    if (Object(value).constructor === Object) return value as JsonObject;
  } catch {}
  throw new Error(`${label} must be JSON in braces, with names and texts in double quotes.`);
}

function amountIn(text: string): number | undefined {
  if (text.trim() !== "" && typedUsd(text) === undefined) throw new Error(HOW_TO_TYPE_USD);
  return typedUsd(text);
}

/** Throws what is wrong with the form. A step that was only looked at comes back asking the same. */
export function stepOf({ kind, kinds }: StepForm): WrittenStep {
  const form = kinds[kind] as KindForm;
  const { step, answer, prices } = form;
  const [params, cap] = [objectIn(form.params, "Provider parameters"), amountIn(form.spendCap)];
  const price = { input: amountIn(prices.input), output: amountIn(prices.output) };
  const lists = Object.entries(step.for_each ?? {})
    .map(([name, values]) => [name, tidied(values)] as const)
    .filter(([, values]) => textIn(values) !== "");
  const checks = Array.isArray(step.checks)
    ? step.checks.map((check) => ({ ...check, banned: tidied(check.banned), contains: tidied(check.contains) }))
    : step.checks;
  return {
    ...step,
    schema: answer === "fields" ? schemaOf(form) : undefined,
    choose_from: answer === "list" ? tidied(step.choose_from ?? []) : undefined,
    for_each: lists.length > 0 ? Object.fromEntries(lists) : undefined,
    checks: Array.isArray(checks) && checks.length === 0 ? undefined : checks,
    params: cap === undefined ? params : { ...params, generation_spend_cap_usd: cap },
    input: objectIn(form.input, "The run's input"),
    price: (price.input ?? price.output) === undefined ? undefined : (price as WrittenStep["price"]),
  };
}
