import { z } from "zod";
import { isJsonObject, JsonText } from "../json/json.ts";
import { didYouMean } from "../problems/did-you-mean.ts";
import type { Problem } from "../problems/problem.ts";
import { type Job, jobSchema, providerName } from "./job-schema.ts";
import { nestsDeeperThan } from "./nesting.ts";
import { excerpt } from "./template-error.ts";
import { booleanOf, numberOf } from "./typed-text.ts";
import { inPlaceOf, isFileRef, NOR_A_FILE, writtenJobSchema, writtenStepSchema } from "./written-job.ts";

export const MAX_JOB_DEPTH = 64;

type Path = PropertyKey[];

const TYPE_NAMES: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a set of keys and values",
  record: "a set of keys and values",
};

/** Lists every problem of a job's shape. `job` is there too when unknown keys were the only fault. */
export function parseJob(raw: unknown): { job?: Job; problems: Problem[] } {
  if (!isJsonObject(raw)) {
    const message = `A job is a set of keys such as input and steps, but this is ${shown(raw)}.`;
    return { problems: [{ code: "invalid_job", message }] };
  }
  const { value: job, problems } = parseShape(jobSchema, raw);
  if (!job) return { problems };
  if (Object.keys(job.steps).length > 0) return { job, problems };
  return { problems: [...problems, at(["steps"], "invalid_value", "is empty. Add a step with a model and a prompt.")] };
}

/** Reads any object by its schema, with the leniency and the messages that a job gets. */
export function parseShape<Shape>(schema: z.ZodType<Shape>, raw: object): { value?: Shape; problems: Problem[] } {
  const unreadable = formProblem(raw);
  if (unreadable) return { problems: [unreadable] };
  const problems: Problem[] = [];
  const parsed = schema.safeParse(tidy(raw, schema, [], problems), { reportInput: true });
  for (const issue of (parsed.error?.issues ?? []).flatMap(causesOf))
    problems.push(at(issue.path, "invalid_value", complaint(issue)));
  return { value: parsed.data, problems };
}

/** Why an object cannot be walked as plain data. */
export function formProblem(raw: object): Problem | undefined {
  if (!nestsDeeperThan(raw, MAX_JOB_DEPTH)) return functionIn(raw);
  return { code: "too_deep", message: `The job nests more than ${MAX_JOB_DEPTH} levels deep.` };
}

function causesOf(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  if (issue.code !== "invalid_union" || issue.message !== NOR_A_FILE) return [issue];
  return (issue.errors[0] ?? []).flatMap((cause) => causesOf({ ...cause, path: [...issue.path, ...cause.path] }));
}

/** The problem of the first function among some settings. As text it would be sent, and billed, as its own source. */
export function functionIn(settings: object): Problem | undefined {
  const path = pathToFunction(settings);
  const fact = "is a function, which rowmill cannot run or store. Give a value, or a template such as {{Title}}.";
  return path && at(path, "invalid_value", fact);
}

function pathToFunction(value: unknown): Path | undefined {
  if (typeof value === "function") return [];
  if (typeof value !== "object" || value === null) return undefined;
  for (const [key, member] of Object.entries(value)) {
    const rest = pathToFunction(member);
    if (rest) return [Array.isArray(value) ? Number(key) : key, ...rest];
  }
  return undefined;
}

/** Reads a value as the schema wants it where that has one meaning, and drops unset and unknown keys. */
function tidy(value: unknown, schema: z.core.$ZodType, path: Path, problems: Problem[]): unknown {
  if (schema instanceof z.ZodOptional) return tidy(value, schema.unwrap(), path, problems);
  const inPlace = inPlaceOf(schema);
  if (inPlace) return isFileRef(value) ? value : tidy(value, inPlace, path, problems);
  if (schema instanceof z.ZodUnion) {
    const option = schema.options.find((each) => each instanceof z.ZodArray === Array.isArray(value));
    return option ? tidy(value, option, path, problems) : value;
  }
  if (schema instanceof z.ZodArray && (Array.isArray(value) || isJsonObject(value))) {
    const items = [value].flat().filter((item) => item !== null);
    return items.map((item, index) => tidy(item, schema.element, [...path, index], problems));
  }
  if ((schema instanceof z.ZodObject || schema instanceof z.ZodRecord) && isJsonObject(value)) {
    // In the provider's own fields, null is a value.
    if (schema instanceof z.ZodRecord && schema.valueType instanceof z.ZodUnknown) return value;
    const known = schema instanceof z.ZodObject ? Object.keys(schema.shape) : undefined;
    const members = Object.entries(value).flatMap(([key, member]) => {
      if (member === undefined) return [];
      if (known && !known.includes(key)) {
        if (key !== "$schema") problems.push(unknownKey(key, known, path));
        return [];
      }
      const memberSchema = schema instanceof z.ZodObject ? schema.shape[key] : schema.valueType;
      return member === null ? [] : [[key, tidy(member, memberSchema, [...path, key], problems)]];
    });
    return Object.fromEntries(members);
  }
  if (typeof value === "object" && !(value instanceof JsonText)) return value;
  const text = value instanceof JsonText ? value.text : String(value);
  if (schema === providerName && typeof value === "string") return value.trim().toLowerCase();
  if (schema instanceof z.ZodString) return text;
  if (schema instanceof z.ZodEnum) return text.trim().toLowerCase();
  if (schema instanceof z.ZodBoolean) return booleanOf(text) ?? value;
  if (schema instanceof z.ZodNumber) return numberOf(text.replace(/^\$|(?<=\d)_(?=\d)/g, "")) ?? value;
  return value;
}

function unknownKey(key: string, known: string[], path: Path): Problem {
  const inStep = path.length === 2 && path[0] === "steps";
  // A job is resolved before it is parsed, and those keys are gone by then.
  const resolved = inStep ? ["for_each"] : known.includes("steps") ? ["vars"] : [];
  const keys = [...new Set([...known, ...resolved])];
  let hint = didYouMean(key, keys) || ` The keys here are ${keys.join(", ")}.`;
  if (path.length === 0 && Object.hasOwn(writtenStepSchema.shape, key)) hint = " It belongs in a step, under steps.";
  else if (inStep && Object.hasOwn(writtenJobSchema.shape, key))
    hint = " It belongs at the top of the job, with no indent.";
  else if (inStep) hint += " The provider's own fields go under params.";
  return at([...path, key], "unknown_key", `is not a known key.${hint}`);
}

function at(path: Path, code: string, fact: string): Problem {
  const inStep = path[0] === "steps" && path.length > 2;
  const name = z.core.toDotPath(inStep ? path.slice(2) : path);
  return { code, message: `${name} ${fact}`, ...(inStep && { step: String(path[1]) }) };
}

function complaint(issue: z.core.$ZodIssue): string {
  if (issue.input === undefined) return "is missing.";
  const hint = issue.code === "invalid_value" ? didYouMean(String(issue.input), issue.values.map(String)) : "";
  const isFileName = issue.code === "invalid_type" && /^\S+\.[a-z]{2,5}$/i.test(String(issue.input));
  const wantsFile = isFileName && issue.path[0] === "steps" && !/^(?:params|input)$/.test(String(issue.path[2]));
  const advice = wantsFile ? ` To read a file, write { file: ${issue.input} }.` : hint;
  return `must be ${expectation(issue)}, but is ${shown(issue.input)}.${advice}`;
}

function expectation(issue: z.core.$ZodIssue): string {
  switch (issue.code) {
    case "invalid_type":
      return TYPE_NAMES[issue.expected] ?? issue.expected;
    case "invalid_value":
      return `one of ${issue.values.join(", ")}`;
    case "too_small":
      return issue.origin === "string" ? "filled in" : `${issue.inclusive ? "at least" : "above"} ${issue.minimum}`;
    case "too_big":
      return `at most ${issue.maximum}`;
    case "invalid_format":
      return issue.format === "regex" ? issue.message : "a URL that starts with https:// or http://";
    case "invalid_union":
      return "text or a list of texts";
    default:
      return "a name";
  }
}

function shown(value: unknown): string {
  if (value === null || value === undefined) return "empty";
  if (value instanceof JsonText) return value.text;
  if (typeof value === "object") return Array.isArray(value) ? "a list" : "a set of keys and values";
  return typeof value === "string" ? excerpt(value) : String(value);
}
