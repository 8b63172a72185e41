import { unescape as decodePercents } from "node:querystring";
import { isJsonObject, type Json, type JsonObject } from "../json/json.ts";

/** Where playgrounds, SDKs and tool definitions keep the schema, beside its name and their options. */
const WRAPPER_KEYS = [
  ...["schema", "json_schema", "format", "response_format", "text", "function", "parameters", "input_schema"],
  ...["responseSchema", "response_schema", "responseJsonSchema"],
];
const SHAPING_KEYS = ["properties", "$ref", "allOf", "anyOf", "oneOf", "items", "enum"];
const COUNT_KEYWORD = /^(?:min|max)(?:Items|Length|Properties)$/;

/** The schema inside whatever it was copied with. */
export function bareSchema(written: JsonObject): JsonObject {
  if (SHAPING_KEYS.some((key) => key in written)) return written;
  const inner = WRAPPER_KEYS.map((key) => written[key]).find(isJsonObject);
  const bare = inner && bareSchema(inner);
  return bare && SHAPING_KEYS.some((key) => key in bare) ? bare : written;
}

/** The part of `root` that a `$ref` names. */
export function referredSchema(root: JsonObject, ref: string): JsonObject | undefined {
  const [head, ...steps] = ref.split("/");
  let node: Json | undefined = head === "#" ? root : undefined;
  for (const step of steps) {
    const name = decodePercents(step).replaceAll("~1", "/").replaceAll("~0", "~");
    node =
      typeof node === "object" && node !== null && Object.hasOwn(node, name) ? (node as JsonObject)[name] : undefined;
  }
  return isJsonObject(node) ? node : undefined;
}

/** The names of the answer's top-level fields, also where the root only refers to them, as Zod's and Pydantic's may. */
export function topFields(written: JsonObject): string[] {
  return [...topProperties(written).keys()];
}

/** The same, each with the first schema that is given for it. */
export function topProperties(written: JsonObject): Map<string, Json | undefined> {
  const root = bareSchema(written);
  const fields = new Map<string, Json | undefined>();
  // The set grows while it is walked.
  const parts = new Set([root]);
  for (const { properties, $ref, allOf } of parts) {
    for (const [name, schema] of isJsonObject(properties) ? Object.entries(properties) : [])
      if (!fields.has(name)) fields.set(name, schema);
    const target = typeof $ref === "string" ? referredSchema(root, $ref) : undefined;
    for (const part of [target, allOf].flat()) if (isJsonObject(part)) parts.add(part);
  }
  return fields;
}

/** Whether an object says which of its fields are required, itself or in a part written within it. If not, all are. */
export function listsRequired(schema: Json | undefined): boolean {
  if (!isJsonObject(schema)) return false;
  return schema.required !== undefined || (Array.isArray(schema.allOf) && schema.allOf.some(listsRequired));
}

/** A schema's `type` as JSON Schema spells it. Gemini writes it in capitals. */
export function lowerCaseType(type: Json): Json {
  if (Array.isArray(type)) return type.map(lowerCaseType);
  return typeof type === "string" ? type.toLowerCase() : type;
}

/** A keyword's value as JSON Schema has it. Gemini writes a count as text, as it does every 64-bit integer. */
export function withCountAsNumber(keyword: string, value: Json): Json {
  return typeof value === "string" && COUNT_KEYWORD.test(keyword) && /^\d+$/.test(value) ? Number(value) : value;
}
