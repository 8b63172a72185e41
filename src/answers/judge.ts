import { type AnswerFault, answerChecker } from "../definition/answer-checker.ts";
import { excerpt } from "../definition/template-error.ts";
import type { JsonObject } from "../json/json.ts";
import { RowmillError } from "../problems/rowmill-error.ts";
import type { AnswerValue } from "./answer-value.ts";
import { chosenIn, isMenuSchema, namedIn } from "./choice-answer.ts";

/** The code of a `done` verdict whose text `isIrregular`. With it, a step with no schema need read no other answer. */
export const IRREGULAR = "irregular";

const THINKING_START = /^\s*<think>/;
const THINKING_END = "</think>";
const FENCE = "```";
/** In JSON, after an even number of backslashes. */
const ESCAPED_NUL = /(?<!\\)(?:\\\\)*\\u0000/;

const ONLY_THINKING: AnswerFault = { code: "empty", message: "The model gave its thinking, and no answer." };
const GARBLED: AnswerFault = {
  code: "garbled",
  message: "The answer holds a NUL character, as when a model garbles an accented letter.",
};

const checkers = new WeakMap<JsonObject, ReturnType<typeof answerChecker>>();

/** Whether the judge could change or fail this text even without a schema. Collection asks it of every answer. */
export function isIrregular(text = ""): boolean {
  return text.includes("\0") || THINKING_START.test(text);
}

/** Whether an answer that stopped at the cap is whole all the same: a cap of one token asks for a label, and gets it. */
export function isLabel({ cutAtTokens, text = "" }: AnswerValue): boolean {
  return cutAtTokens === 1 && text.trim() !== "";
}

/** Whether a usable answer names a branch of a list, and not yet a line. Another round must follow it. */
export function isUnfinished(answer: AnswerValue, schema: JsonObject | undefined): boolean {
  return isMenuSchema(schema) && chosenIn(bareText(answer, true), schema)?.isBranch === true;
}

/** What a cell shows of an answer. For a choice that is the line as the list spells it, or the branch's own text. */
export function tidyText(answer: AnswerValue, schema: JsonObject | undefined): string {
  const text = bareText(answer, schema !== undefined);
  return isMenuSchema(schema) ? (chosenIn(text, schema)?.text ?? text) : text;
}

/** An answer's text less the model's leading thinking and, for JSON, less a code fence. */
function bareText({ text = "" }: AnswerValue, isJson: boolean): string {
  let rest = text;
  if (THINKING_START.test(text)) {
    const end = text.indexOf(THINKING_END);
    rest = end < 0 ? "" : text.slice(end + THINKING_END.length).trimStart();
  }
  if (!isJson) return rest;
  const trimmed = rest.trim();
  if (!trimmed.startsWith(FENCE) || !trimmed.endsWith(FENCE)) return rest;
  return trimmed.slice(FENCE.length, -FENCE.length).replace(/^json/i, "").trim();
}

/**
 * Says why an answer is not usable, or nothing if it is. This and `tidyText` are pure functions of what is stored, so
 * a change to what counts as usable buys nothing.
 */
export function judge(answer: AnswerValue, schema: JsonObject | undefined): AnswerFault | undefined {
  const text = bareText(answer, schema !== undefined);
  if (isMenuSchema(schema)) return chosenIn(text, schema) ? undefined : notAChoice(text);
  if (answer.isToolCall) return undefined;
  if (text === "" && !answer.media && THINKING_START.test(answer.text ?? "")) return ONLY_THINKING;
  if (text.includes("\0") || (schema && text.includes("\\u0000") && ESCAPED_NUL.test(text))) return GARBLED;
  if (!schema) return undefined;
  let check = checkers.get(schema);
  if (!check) {
    check = checkerOf(schema);
    checkers.set(schema, check);
  }
  return check(text);
}

function notAChoice(text: string): AnswerFault {
  return { code: "not_a_choice", message: `The answer, ${excerpt(namedIn(text))}, is not one of the choices.` };
}

function checkerOf(schema: JsonObject): ReturnType<typeof answerChecker> {
  try {
    return answerChecker(schema);
  } catch (error) {
    // A ready-made request may bring a schema that the provider takes and we cannot compile. Its answer is paid for all the same.
    if (error instanceof RowmillError) return answerChecker({});
    throw error;
  }
}
