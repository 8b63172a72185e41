import { createRequire } from "node:module";
import type { Ajv2020, ErrorObject, ValidateFunction } from "ajv/dist/2020.js";
import { isJsonObject, type JsonObject } from "../json/json.ts";
import { RowmillError } from "../problems/rowmill-error.ts";
import { checkableSchema, type FillTemplate } from "./checkable-schema.ts";
import { linearPattern } from "./linear-pattern.ts";
import { bareSchema, topFields } from "./schema-forms.ts";
import { excerpt } from "./template-error.ts";

/** Their errors only sum up those of their parts. */
const COMPOUNDS = ["anyOf", "oneOf", "if"];

export interface AnswerFault {
  code: string;
  message: string;
}

/**
 * Throws `invalid_schema`. The function that it returns says why an answer is not usable, or nothing if it is.
 * `fill` may give Ajv's `$data` references, which then point into `values`.
 */
export function answerChecker(
  schema: JsonObject,
  fill?: FillTemplate,
): (text: string, values?: unknown[]) => AnswerFault | undefined {
  const validate = compile(bareSchema(schema), fill);
  const hasFields = topFields(schema).length > 0;
  return (text, values) => {
    try {
      const answer: unknown = JSON.parse(text);
      const fields = isJsonObject(answer) ? Object.values(answer) : undefined;
      if (fields?.every((field) => field === null) && (hasFields || fields.length > 0)) {
        return { code: "empty", message: "Every field of the answer is null." };
      }
      const context = values && ({ rootData: values } as Parameters<ValidateFunction>[1]);
      if (!validate(answer, context)) return { code: "schema_mismatch", message: mismatch(validate.errors ?? []) };
    } catch {
      return { code: "invalid_json", message: `The answer is not valid JSON: ${excerpt(text)}.` };
    }
    return undefined;
  };
}

function compile(schema: JsonObject, fill: FillTemplate | undefined): ValidateFunction {
  const ajv = newAjv(fill !== undefined);
  try {
    return ajv.compile(checkableSchema(schema, fill));
  } catch (error) {
    throw new RowmillError("invalid_schema", `Answers cannot be held to the schema: ${(error as Error).message}.`);
  }
}

/** One for each schema, since an instance holds on to all that it has compiled. */
function newAjv($data: boolean): Ajv2020 {
  const require = createRequire(import.meta.url);
  const library = require("ajv/dist/2020.js") as typeof import("ajv/dist/2020.js");
  const { fullFormats } = require("ajv-formats/dist/formats.js") as typeof import("ajv-formats/dist/formats.js");
  return new library.Ajv2020({
    $data,
    strict: false,
    logger: false,
    meta: false,
    validateSchema: false,
    ownProperties: true,
    formats: fullFormats,
    // In doubles, 19.99 is no multiple of 0.01.
    multipleOfPrecision: 6,
    code: { regExp: Object.assign(linearPattern, { code: "linearPattern" }) },
  });
}

/** Ajv stops at the first fault, so there are several only for a choice: one of each branch, and then its own. */
function mismatch(errors: ErrorObject[]): string {
  const ofBranches = errors.filter(({ keyword }) => !COMPOUNDS.includes(keyword));
  // The branch that the answer meant is one whose type it has.
  const place = errors.findLast(({ keyword }) => keyword === "anyOf" || keyword === "oneOf")?.instancePath;
  const error =
    ofBranches.find(({ keyword, instancePath }) => keyword !== "type" || instancePath !== place) ?? errors[0];
  const { missingProperty, additionalProperty, allowedValues } = error?.params ?? {};
  const steps = (error?.instancePath ?? "").split("/").slice(1);
  const path = steps.map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  const field = [...path, missingProperty ?? additionalProperty ?? []].flat().join(".");
  const subject = field === "" ? "The answer" : `The answer's ${excerpt(field)}`;
  if (missingProperty !== undefined) return `${subject} is missing.`;
  if (additionalProperty !== undefined) return `${subject} is not in the schema.`;
  if (error?.keyword === "type") {
    const types = errors.flatMap(
      ({ instancePath, params }) => (instancePath === error.instancePath && params.type) || [],
    );
    return `${subject} must be ${[...new Set(types)].join(" or ")}.`;
  }
  if (allowedValues)
    return `${subject} is none of the schema's ${allowedValues.filter((value: unknown) => value !== null).length} choices.`;
  return `${subject} ${error?.message?.replace("NOT", "not")}.`;
}
