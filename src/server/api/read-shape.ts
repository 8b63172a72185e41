import { z } from "zod";
import { parseShape } from "../../definition/parse-job.ts";
import { inPlaceOf, isFileRef } from "../../definition/written-job.ts";
import { isJsonObject, type JsonObject } from "../../json/json.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { parseSent } from "./read-body.ts";

/** The job file's keys that name a place on the server, each with what a caller does instead. */
const LOCAL_KEYS: Record<string, string> = {
  input: "give input_url, upload a file or send rows",
  images_dir: "give each image by its URL",
  media: "the server keeps media and gives its URLs",
};

const FILE_IN_TEXT = /^\s*\{\s*"file"\s*:\s*"[^"]*"\s*\}\s*$/;

/** Reads a request as no-code tools send it: empty for unset, JSON inside strings, and numbers and flags as text. */
export function readShape<Shape>(schema: z.ZodType<Shape>, fields: JsonObject): Shape {
  for (const [key, remedy] of Object.entries(LOCAL_KEYS)) {
    const value = fields[key];
    // A Sume step has an `input` too, which is an object.
    const isOfStep = key === "input" && (isJsonObject(value) || /^\s*\{/.test(String(value)));
    if (value && !isOfStep) throw new RowmillError("local_path_refused", `A caller cannot set ${key}: ${remedy}.`);
  }
  const { value, problems } = parseShape(schema, loosened(fields, schema, "") as JsonObject);
  const [first] = problems;
  if (!first) return value as Shape;
  throw new RowmillError(
    first.code,
    `${first.step === undefined ? "" : `In the step "${first.step}", `}${first.message}`,
  );
}

/** Returns nothing for a value that stands for unset. Rows and a provider's own fields are left as they are. */
function loosened(given: unknown, schema: z.core.$ZodType, path: string): unknown {
  if (schema instanceof z.ZodUnknown) return given;
  if (given === null || given === "") return undefined;
  if (schema instanceof z.ZodOptional) return loosened(given, schema.unwrap(), path);
  const inPlace = inPlaceOf(schema);
  if (inPlace) {
    const named = typeof given === "string" && FILE_IN_TEXT.test(given) ? parseSent(given, path) : given;
    return isFileRef(named) ? named : loosened(given, inPlace, path);
  }
  const value = typeof given === "string" ? unpacked(given, schema, path) : given;
  if (schema instanceof z.ZodArray) {
    const items: unknown[] = [value].flat();
    return items.map((item, index) => loosened(item, schema.element, `${path}[${index}]`) ?? null);
  }
  if (!isJsonObject(value) || !(schema instanceof z.ZodObject || schema instanceof z.ZodRecord)) return value;
  if (schema instanceof z.ZodRecord && !(schema.valueType instanceof z.ZodObject)) return value;
  const members = Object.entries(value).map(([key, member]) => {
    const memberSchema =
      schema instanceof z.ZodRecord ? schema.valueType : Object.hasOwn(schema.shape, key) && schema.shape[key];
    return [key, loosened(member, memberSchema || z.string(), path ? `${path}.${key}` : key)];
  });
  return Object.fromEntries(members);
}

/** What a string holds, where the schema wants a list or an object. */
function unpacked(text: string, schema: z.core.$ZodType, path: string): unknown {
  if (schema instanceof z.ZodObject || schema instanceof z.ZodRecord) return parseSent(text, path);
  // A template may start with a bracket too, but not with a bracket and a quote.
  if (schema instanceof z.ZodUnion) return /^\s*\[\s*["\]]/.test(text) ? parseSent(text, path) : text;
  if (!(schema instanceof z.ZodArray)) return text;
  if (/^\s*\[/.test(text)) return parseSent(text, path);
  // Bubble joins a list to text with commas, and adds no brackets.
  return schema.element instanceof z.ZodString ? [text] : parseSent(`[${text}]`, path);
}
