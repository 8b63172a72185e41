import type { StepResult } from "../../connectors/sinks/job-results.ts";
import { parseRecord } from "../../connectors/sources/ready-records.ts";
import { type AnswerFault, answerChecker } from "../../definition/answer-checker.ts";
import { choiceLines } from "../../definition/choices/choice-lines.ts";
import { foldName } from "../../definition/column-names.ts";
import type { Step } from "../../definition/job-schema.ts";
import { bareSchema, topProperties } from "../../definition/schema-forms.ts";
import { excerpt } from "../../definition/template-error.ts";
import { booleanOf, isAmbiguousNumber, numberOf } from "../../definition/typed-text.ts";
import type { Json, JsonObject } from "../../json/json.ts";
import { parseJson } from "../../json/parse-json.ts";
import { stringifyJson } from "../../json/stringify-json.ts";
import { didYouMean } from "../../problems/did-you-mean.ts";
import type { NewValue } from "../decisions/draft-decision.ts";
import { truthOf } from "./retyping.ts";

/** The value that a typed text stands for, or why it can be none. `held` is what the cell or field has now. */
export type ValueReader = (text: string, held: Json | undefined) => { value: Json } | { fault: string };

/** For the one value of a step without fields. */
export function wholeValueReader({ choose_from, schema }: Step): ValueReader {
  if (choose_from) {
    const lines = choiceLines(choose_from);
    const [exact, folded] = [new Set(lines), new Map(lines.map((line) => [foldName(line), line]))];
    return (text) => {
      const value = exact.has(text) ? text : folded.get(foldName(text));
      return value
        ? { value }
        : { fault: `${excerpt(text)} is not in the step's choose_from.${didYouMean(text, lines)}` };
    };
  }
  const check = schema && answerChecker(schema);
  return (text) => {
    const fault = check?.(text);
    return fault ? { fault: faultOf(text, fault) } : { value: text };
  };
}

/** A field that is cleared is blank text, or else null. A sheet has semicolons where a comma marks fractions, and a point thousands. */
export function fieldReader(schema: JsonObject, field: string, hasSemicolons = false): ValueReader {
  const pointOfThousands = hasSemicolons ? /^-?[1-9]\d{0,2}\.\d{3}$/ : /^-?[1-9]\d{0,2}\.000$/;
  const { $defs, definitions } = bareSchema(schema);
  const properties = Object.fromEntries(topProperties(schema));
  const check = answerChecker({ $defs, definitions, properties, required: [field] });
  return (text, held) => {
    if (text === "") return { value: typeof held === "string" && !check(stringifyJson({ [field]: "" })) ? "" : null };
    const parsed = /^[[{]/.test(text) ? parseRecord(text) : undefined;
    const typed = [
      numberOf(text),
      truthOf(text) ?? booleanOf(text),
      parsed instanceof SyntaxError ? undefined : parsed,
    ];
    const readings = (typeof held === "string" ? [text, ...typed] : [...typed, text]).filter(
      (each) => each !== undefined,
    );
    const faults = readings.map((value) => check(stringifyJson({ [field]: value })));
    const value = readings[faults.indexOf(undefined)];
    if (typeof value === "number" && pointOfThousands.test(text))
      return {
        fault: `${excerpt(text)} could be a fraction or thousands. Write it without the point, or with more or fewer decimals.`,
      };
    if (value !== undefined) return { value };
    if (isAmbiguousNumber(text))
      return {
        fault: `${excerpt(text)} could be a fraction or thousands. Write it without the comma, or with a point.`,
      };
    return {
      fault: faultOf(text, faults[0] as AnswerFault) + (Array.isArray(held) ? ' Write a list as ["a", "b"].' : ""),
    };
  };
}

function faultOf(text: string, { message }: AnswerFault): string {
  return `${excerpt(text)} does not fit the step's schema. ${message.replace(/^The answer('s)?/, (_, own) => (own ? "The field" : "The value"))}`;
}

export function answerIn({ text }: StepResult): JsonObject {
  return text ? (parseJson(text) as JsonObject) : {};
}

/** An edit of some fields keeps the others. */
export function editedValue(result: StepResult, typed: string | JsonObject): NewValue {
  const text = typeof typed === "string" ? typed : stringifyJson({ ...answerIn(result), ...typed });
  return { text, media: result.media, runId: result.runId, isEdited: true };
}
