import { type Fields, isObject } from "../http/fields.ts";
import { hex32, scramble } from "../random.ts";
import { answerOf, hashOf } from "./answer-for.ts";
import { textMatching } from "./text-matching.ts";

/** Past this depth a recursive schema gets its smallest value. */
const SHALLOW_DEPTH = 4;
const MAX_DEPTH = 24;

interface Source {
  root: unknown;
  answer: string;
  mediaFile: unknown;
}

/** A value depends on the prompt and on its own path, never on the order of the schema's keys. */
interface Place {
  name: string;
  seed: number;
  depth: number;
}

/** The value that a model gives for a prompt and a JSON Schema. Free text is `answerFor(prompt)` and the field's name. */
export function schemaAnswerFor(prompt: string, schema: unknown): unknown {
  return schemaAnswerOf(prompt, hashOf(prompt), schema);
}

export function schemaAnswerOf(prompt: string, promptHash: number, root: unknown, mediaFile?: unknown): unknown {
  const source = { root, answer: answerOf(prompt, promptHash), mediaFile };
  return valueFor(root, source, { name: "answer", seed: promptHash, depth: 0 });
}

/** Clients move the limits that a provider refuses into the description, where a model still heeds them. */
function limitsDescribed({ description }: Fields): Fields {
  const limits = String(description).matchAll(/\b((?:min|max|exclusiveM)\w+|multipleOf)"?[:=] ?(-?[\d.]*\d)/g);
  const numbers = Object.fromEntries(Array.from(limits, ([, keyword, value]) => [keyword, Number(value)]));
  const others = String(description).matchAll(/\b(pattern|format|enum)"?: ?("(?:\\.|[^"\\])*"|\[[^\]]+\])/g);
  return Object.assign(numbers, ...Array.from(others, ([, keyword = "", json = ""]) => limitIn(keyword, json)));
}

function limitIn(keyword: string, json: string): Fields {
  try {
    const value = JSON.parse(json);
    return { [keyword]: keyword === "pattern" ? new RegExp(value, "u").source : value };
  } catch {
    // The description only speaks of such a limit.
    return {};
  }
}

function valueFor(given: unknown, source: Source, place: Place): unknown {
  if (!isObject(given)) return source.answer;
  if (place.depth > MAX_DEPTH) return null;
  const schema = given.description ? { ...limitsDescribed(given), ...given } : given;
  const { $ref, allOf, anyOf, oneOf } = schema;
  if ($ref === "SumeMediaFile#") return source.mediaFile;
  const choices = anyOf ?? oneOf;
  const parts = [
    ...(typeof $ref === "string" ? [resolve($ref, source.root)] : []),
    ...(Array.isArray(allOf) ? allOf : []),
    ...(Array.isArray(choices) ? [choose(choices, (choice) => isObject(choice) && choice.type === "null", place)] : []),
  ];
  if (parts.length > 0) {
    const { $ref: _ref, allOf: _allOf, anyOf: _anyOf, oneOf: _oneOf, ...own } = schema;
    return valueFor(parts.reduce(merge, own), source, { ...place, depth: place.depth + 0.25 });
  }
  if ("const" in schema) return schema.const;
  if (Array.isArray(schema.enum)) return choose(schema.enum, (value) => value === null, place);
  const type = schema.type ?? (schema.properties ? "object" : schema.items ? "array" : "string");
  // Gemini spells its types in capitals.
  switch (String(Array.isArray(type) ? choose(type, (each) => each === "null", place) : type).toLowerCase()) {
    case "object":
      return objectFor(schema, source, place);
    case "array":
      return arrayFor(schema, source, place);
    case "integer":
      return numberFor(schema, Math.max(1, Number(schema.multipleOf ?? 1)), place.seed);
    case "number":
      return numberFor(schema, Number(schema.multipleOf ?? 0), place.seed);
    case "boolean":
      return place.seed % 2 === 0;
    case "null":
      return null;
    default:
      return stringFor(schema, source, place);
  }
}

/** Null is chosen only to end a recursion, so a schema gives the same answer once its optional fields are nullable. */
function choose(choices: unknown[], isNull: (choice: unknown) => boolean, { seed, depth }: Place): unknown {
  const preferred = choices.filter((choice) => isNull(choice) === depth > SHALLOW_DEPTH);
  const pool = preferred.length > 0 ? preferred : choices;
  return pool[seed % pool.length];
}

function resolve(reference: string, root: unknown): unknown {
  const keys = reference.split("/").slice(1);
  const unescaped = keys.map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  return unescaped.reduce((node, key) => (node as Fields | undefined)?.[key], root);
}

function merge(schema: Fields, part: unknown): Fields {
  if (!isObject(part)) return schema;
  const merged = { ...schema, ...part };
  if (isObject(schema.properties) && isObject(part.properties)) {
    merged.properties = { ...schema.properties, ...part.properties };
  }
  return merged;
}

function objectFor(schema: Fields, source: Source, { seed, depth }: Place): Fields {
  const required = Array.isArray(schema.required) ? schema.required : [];
  const fields = Object.entries(isObject(schema.properties) ? schema.properties : { answer: true })
    .filter(([name]) => depth <= SHALLOW_DEPTH || required.includes(name))
    .map(([name, field]) => [
      name,
      valueFor(field, source, { name, seed: scramble(seed ^ hashOf(name)), depth: depth + 1 }),
    ]);
  return !schema.properties && schema.additionalProperties !== undefined ? {} : Object.fromEntries(fields);
}

function arrayFor(schema: Fields, source: Source, { name, seed, depth }: Place): unknown[] {
  const tuple = Array.isArray(schema.prefixItems) ? schema.prefixItems : [];
  const usual = tuple.length || (depth > SHALLOW_DEPTH ? 0 : 2);
  const length = Math.min(Math.max(usual, Number(schema.minItems ?? 0)), Number(schema.maxItems ?? Infinity));
  // Consecutive seeds pick different members of an enum, which keeps `uniqueItems`.
  return Array.from({ length }, (_, index) =>
    valueFor(tuple[index] ?? schema.items, source, {
      name: `${name} ${index + 1}`,
      seed: seed + index,
      depth: depth + 1,
    }),
  );
}

function numberFor(schema: Fields, step: number, seed: number): number {
  const { minimum, exclusiveMinimum, maximum, exclusiveMaximum } = schema as Record<string, number | undefined>;
  const top = exclusiveMaximum ?? maximum;
  const low = exclusiveMinimum ?? minimum ?? (top === undefined || top > 0 ? 0 : top - 100);
  const high = top ?? low + Math.max(100, step * 2);
  if (step === 0) return low + ((high - low) * (1 + (seed % 15))) / 16;
  const first = exclusiveMinimum === undefined ? Math.ceil(low / step) : Math.floor(low / step) + 1;
  const last = exclusiveMaximum === undefined ? Math.floor(high / step) : Math.ceil(high / step) - 1;
  return (first + (seed % (last - first + 1))) * step;
}

const FORMATS: Record<string, (hex: string, seed: number) => string> = {
  "date-time": (_, seed) => new Date(seed * 500).toISOString(),
  date: (_, seed) => new Date(seed * 500).toISOString().slice(0, 10),
  time: (_, seed) => new Date(seed * 500).toISOString().slice(11),
  duration: (_, seed) => `P${1 + (seed % 30)}D`,
  email: (hex) => `${hex}@example.com`,
  hostname: (hex) => `host-${hex}.example.com`,
  ipv4: (_, seed) => `192.0.2.${seed % 255}`,
  ipv6: (hex) => `2001:db8::${hex.slice(4)}`,
  uri: (hex) => `https://example.com/${hex}`,
  uuid: (hex) => `${hex}-0000-4000-8000-0000${hex}`,
};

function stringFor(schema: Fields, { answer }: Source, { name, seed }: Place): string {
  const [minLength, maxLength] = [Number(schema.minLength ?? 0), Number(schema.maxLength ?? Infinity)];
  if (Object.hasOwn(FORMATS, String(schema.format))) return FORMATS[String(schema.format)]?.(hex32(seed), seed) ?? "";
  const heeded = (words: string): string =>
    /\bno number/i.test(String(schema.description)) ? inLetters(words) : words;
  const text = fitted(heeded(`${answer} (${name})`), heeded(answer), minLength, maxLength);
  return typeof schema.pattern === "string" ? textMatching(schema.pattern, text, seed, minLength) : text;
}

/** A model that is told to give no number of its own writes the digits of its hash as the letters g to p. */
function inLetters(text: string): string {
  return text.replace(/\d/g, (digit) => "ghijklmnop".charAt(Number(digit)));
}

/** When there is little room, the end of the answer is kept: that is where its hash is. */
function fitted(whole: string, answer: string, minLength: number, maxLength: number): string {
  if (minLength === 0 && whole.length <= maxLength) return whole;
  const characters = [...whole];
  const fitting = characters.length <= maxLength ? characters : [...answer].slice(-maxLength || answer.length);
  return fitting.join("") + ".".repeat(Math.max(0, minLength - fitting.length));
}
