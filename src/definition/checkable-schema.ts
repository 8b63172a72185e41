import { isJsonObject, type Json, type JsonObject, JsonText } from "../json/json.ts";
import { listsRequired, lowerCaseType, withCountAsNumber } from "./schema-forms.ts";
import { holdsTemplate } from "./templates.ts";

const SCHEMA_MAPS = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
const SCHEMA_LISTS = ["allOf", "anyOf", "oneOf", "prefixItems"];
const CHOICES = ["anyOf", "oneOf"];
/** These describe no object of their own, so they require only what they list. */
const CONDITIONS = ["not", "if", "then", "else"];
const SCHEMAS = [
  ...["items", "contains", "unevaluatedItems", "additionalProperties", "unevaluatedProperties", "propertyNames"],
  ...CONDITIONS,
];
const UNCHECKED = ["$schema", "$id", "id", "$async", "nullable", "additionalItems"];

/** Is shown each keyword that holds a template, or "" for a part that cannot be checked for one. What it returns stands in for a keyword's value. */
export type FillTemplate = (keyword: string, template: Json) => Json | undefined;

/**
 * A user's schema, of any common draft, as the draft 2020-12 schema that answers are held to. An object with no
 * `required` list requires all. An optional property may be null, since that is how strict mode leaves it out.
 * What a template fills in is not checked, unless `fill` says how.
 */
export function checkableSchema(root: JsonObject, fill?: FillTemplate): JsonObject {
  /** Where each subschema went, by JSON Pointer, so that `$ref`s can follow. */
  const moves = new Map<string, string>();
  const referrers: JsonObject[] = [];

  function convert(schema: Json | undefined, from: string, to: string, inherited?: Json[]): Json {
    moves.set(from, to);
    if (typeof schema === "boolean") return schema;
    if (typeof schema === "string" && holdsTemplate(schema)) return fill?.("", schema) ?? true;
    if (!isJsonObject(schema)) throw new Error(`${from} must be a schema, such as { type: string }`);
    const hasList = inherited !== undefined || listsRequired(schema);
    const implied = !hasList && isJsonObject(schema.properties) ? Object.keys(schema.properties) : undefined;
    const required = implied ?? [...(inherited ?? []), ...requiredIn(schema)];
    const result: JsonObject = {};
    for (const [written, value] of Object.entries(schema)) {
      const keyword = modernKeyword(written, schema);
      if (value === undefined || UNCHECKED.includes(keyword)) continue;
      const member = (key: string, each: Json | undefined, suffix = ""): Json => {
        const step = `/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`;
        // A choice beside `properties` only adds constraints to those. One that stands alone is an object of its own.
        const isPart = keyword === "allOf" ? hasList : CHOICES.includes(keyword) && (hasList || implied !== undefined);
        const context = isPart ? required : keyword === "dependentSchemas" ? [] : undefined;
        return convert(each, `${from}/${written}${step}`, `${to}/${keyword}${step}${suffix}`, context);
      };
      if (SCHEMA_MAPS.includes(keyword) && isJsonObject(value)) {
        const members = Object.entries(value).map(([key, each]) => {
          const optional = keyword === "properties" && !required.includes(key);
          return [key, optional ? { if: { type: "null" }, else: member(key, each, "/else") } : member(key, each)];
        });
        result[keyword] = Object.fromEntries(members);
      } else if (SCHEMA_LISTS.includes(keyword) && Array.isArray(value)) {
        result[keyword] = value.map((each, index) => member(String(index), each));
      } else if (SCHEMAS.includes(keyword)) {
        // Loosening a condition would tighten the schema.
        if ((keyword === "not" || keyword === "if") && holdsTemplate(value)) {
          fill?.("", value);
          continue;
        }
        result[keyword] = convert(
          value,
          `${from}/${written}`,
          `${to}/${keyword}`,
          CONDITIONS.includes(keyword) ? [] : undefined,
        );
      } else if (!holdsTemplate(value)) result[keyword] = withDoubles(withCountAsNumber(keyword, value));
      else {
        const filled = fill?.(keyword, value);
        if (filled !== undefined) result[keyword] = filled;
      }
    }
    if (implied) result.required = implied;
    if (typeof schema.properties === "string") delete result.additionalProperties;
    modernise(result, schema.nullable === true);
    if (typeof result.$ref === "string") referrers.push(result);
    return result;
  }

  const converted = convert(root, "#", "#") as JsonObject;
  for (const referrer of referrers) {
    const target = String(referrer.$ref);
    const moved = moves.get(decodeURIComponent(target));
    if (!target.startsWith("#")) delete referrer.$ref;
    else if (moved) referrer.$ref = encodeURI(moved);
  }
  return converted;
}

function requiredIn(schema: Json | undefined): Json[] {
  if (!isJsonObject(schema)) return [];
  const own = Array.isArray(schema.required) ? schema.required : [];
  return Array.isArray(schema.allOf) ? [...own, ...schema.allOf.flatMap(requiredIn)] : own;
}

function modernKeyword(keyword: string, schema: JsonObject): string {
  if (keyword === "items" && Array.isArray(schema.items)) return "prefixItems";
  if (keyword === "additionalItems" && Array.isArray(schema.items)) return "items";
  // With their templates unchecked, several branches may match.
  return keyword === "oneOf" && holdsTemplate(schema.oneOf) ? "anyOf" : keyword;
}

/** Draft 4's boolean bounds, and OpenAPI's `nullable` and upper-case types, which Gemini uses. */
function modernise(schema: JsonObject, nullable: boolean): void {
  for (const [exclusive, bound] of [
    ["exclusiveMinimum", "minimum"],
    ["exclusiveMaximum", "maximum"],
  ] as const) {
    if (schema[exclusive] === true && bound in schema) schema[exclusive] = schema[bound];
    else if (typeof schema[exclusive] === "boolean") delete schema[exclusive];
  }
  if (schema.type !== undefined) {
    const types = [schema.type, nullable ? "null" : []].flat();
    schema.type = [...new Set(types.map((type) => lowerCaseType(String(type))))];
  }
  if (nullable && Array.isArray(schema.enum)) schema.enum = [...schema.enum, null];
}

function withDoubles(value: Json): Json {
  if (value instanceof JsonText) return JSON.parse(value.text);
  return Array.isArray(value) ? value.map(withDoubles) : value;
}
