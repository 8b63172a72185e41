import type { Cell } from "../../connectors/formats/table.ts";
import type { Json, JsonObject } from "../../json/json.ts";
import { stringifyJson } from "../../json/stringify-json.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { answerChecker } from "../answer-checker.ts";
import { checkableSchema } from "../checkable-schema.ts";
import { numberIn } from "../liquid/values.ts";
import { bareSchema } from "../schema-forms.ts";
import type { Templates } from "../templates.ts";

const LIMIT = /^(?:(?:min|max)(?:imum|Length|Items|Properties)|exclusiveM(?:in|ax)imum|multipleOf)$/;
/** These ask nothing of an answer. */
const NOTE = /^(?:description|title|default|examples?|\$comment|propertyOrdering|x-.*)$/;
const MAX_KEPT_CHECKERS = 200;

/** Says how an answer breaks the schema that its row was sent with. */
type RowSchemaCheck = (answer: string, cells: Cell[]) => string | undefined;

/**
 * Holds answers to the keywords that templates fill in. Nothing if the schema has none. Compiling a schema takes
 * milliseconds, so limits, `enum` and `const` are looked up in one that serves every row.
 */
export function rowSchemaCheck(schema: JsonObject, templates: Templates): RowSchemaCheck | undefined {
  const filled: { keyword: string; template: Json }[] = [];
  try {
    checkableSchema(bareSchema(schema), (keyword, template) => void filled.push({ keyword, template }));
  } catch {
    // It is reported with the step.
    return undefined;
  }
  const asked = filled.filter(({ keyword }) => !NOTE.test(keyword));
  if (asked.length === 0) return undefined;
  if (!asked.every(({ keyword }) => LIMIT.test(keyword) || keyword === "enum" || keyword === "const"))
    return compiledForEachRow(templates.value(schema, { dropBlank: false }));

  let next = 0;
  const check = checkerOf(schema, (keyword) => (NOTE.test(keyword) ? undefined : { $data: `/${next++}` }));
  const values = asked.map(({ keyword, template }) => {
    const render = templates.value(template, { dropBlank: false });
    return (cells: Cell[]) => usable(keyword, render(cells));
  });
  return (answer, cells) =>
    check?.(
      answer,
      values.map((value) => value(cells)),
    )?.message;
}

/** A keyword that the row leaves without a usable value asks nothing. */
function usable(keyword: string, value: Json | undefined): unknown {
  if (LIMIT.test(keyword)) return numberIn(value)?.valueOf();
  if (value === undefined || (keyword === "enum" && !(Array.isArray(value) && value.length > 0))) return undefined;
  const plain = JSON.parse(stringifyJson(value));
  // Whether null is allowed is for the type to say.
  return keyword === "enum" ? [...plain, null] : plain;
}

function compiledForEachRow(render: (cells: Cell[]) => Json | undefined): RowSchemaCheck {
  const checkers = new Map<string, ReturnType<typeof checkerOf>>();
  return (answer, cells) => {
    const schema = render(cells) as JsonObject;
    const key = stringifyJson(schema);
    if (!checkers.has(key)) {
      if (checkers.size >= MAX_KEPT_CHECKERS) checkers.clear();
      checkers.set(key, checkerOf(schema));
    }
    return checkers.get(key)?.(answer)?.message;
  };
}

/** The provider took the schema, so one that we cannot compile fails no answer. */
function checkerOf(...given: Parameters<typeof answerChecker>): ReturnType<typeof answerChecker> | undefined {
  try {
    return answerChecker(...given);
  } catch (error) {
    if (error instanceof RowmillError) return undefined;
    throw error;
  }
}
