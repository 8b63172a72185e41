import { schemaReader, subschemas } from "../answers/subschemas.ts";
import { type CacheRule, isMarked } from "../batches/caching.ts";
import { Conversation, type Part } from "../batches/conversation.ts";
import { hasSearchTool } from "../batches/extras.ts";
import { REMOTE_PDF, readPdf } from "../batches/pdf.ts";
import { askOrRejection, type Row, rowOf } from "../batches/row.ts";
import { choiceAt, type Fields, integerAt, listAt, names, objectAt, stringAt } from "../http/fields.ts";
import { invalid } from "../http/rejection.ts";

export const VERSIONS = ["2023-06-01", "2026-10-21"] as const;
type Version = (typeof VERSIONS)[number];

const PARAMS = `model max_tokens messages system cache_control container diagnostics inference_geo metadata output_config
  service_tier stop_sequences stream thinking tool_choice tools user_profile_id`;
const KNOWN: Record<Version, ReadonlySet<string>> = {
  "2023-06-01": names(`${PARAMS} temperature top_p top_k`),
  "2026-10-21": names(PARAMS),
};
const OUTPUT_CONFIG = names("effort format");
/** From 512 to 4,096, by model. */
const LEAST_CACHED_TOKENS = 512;
const TTLS = ["5m", "1h"] as const;
const FORMAT = names("type schema");
const IMAGE_TYPES = ["image/jpeg", "image/png", "image/gif", "image/webp"];
/** The least that the guide gives for a page's text, and as much again for its picture. */
const PAGE_TOKENS = 3000;
/** What fits, in base64, in a request of 32 MB. */
const MAX_PDF_BYTES = 24_000_000;
const SMALL_WINDOW = /^claude-(3|\w+-4-[015])/;
const UNSUPPORTED_KEYWORDS =
  "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength maxItems oneOf".split(" ");

const readSchema = schemaReader((root) => {
  let [optional, unions] = [0, 0];
  for (const [schema] of subschemas(root)) {
    const keyword = Number(schema.minItems) > 1 ? "minItems" : UNSUPPORTED_KEYWORDS.find((name) => name in schema);
    if (keyword) throw invalid(`output_config.format.schema: property '${keyword}' is not supported`);
    if ([schema.type].flat().includes("object") && schema.additionalProperties !== false) {
      throw invalid(
        "output_config.format.schema: For 'object' type, 'additionalProperties' must be explicitly set to false",
      );
    }
    const required = Array.isArray(schema.required) ? schema.required : [];
    for (const [name, field] of Object.entries((schema.properties ?? {}) as Record<string, Fields>)) {
      if (!required.includes(name)) optional++;
      if (field.anyOf || Array.isArray(field.type)) unions++;
    }
  }
  if (optional > 24) throw invalid(`Schemas contains too many optional parameters (${optional}) (limit: 24).`);
  if (unions > 16) throw invalid(`Schemas contains too many parameters with union types (${unions}) (limit: 16).`);
});

export function readMessageRequest(id: string, params: Fields, version: Version, tracksPrompts: boolean): Row {
  const model = String(params.model);
  const ask = askOrRejection(model, () => {
    stringAt(objectAt(params, "", KNOWN[version]).model, "model");
    if (params.stream) throw invalid("stream: streaming is not supported here");
    const maxPages = SMALL_WINDOW.test(model) ? 100 : 600;
    const conversation = new Conversation({ pageTokens: PAGE_TOKENS, maxPages, maxBytes: MAX_PDF_BYTES });
    const add = (role: string, content: unknown): void =>
      typeof content === "string"
        ? conversation.add(role, content)
        : conversation.addParts(role, listAt(content, "content"), blockText);
    add("system", params.system ?? "");
    for (const message of listAt(params.messages, "messages")) {
      const { role, content } = objectAt(message, "messages");
      if (content === "") throw invalid("messages: all messages must have non-empty content");
      add(choiceAt(role, "messages.role", ["user", "assistant"]), content);
    }
    const maxTokens = integerAt(params.max_tokens, "max_tokens", 1);
    const asked = { searches: hasSearchTool(params.tools), cache: cacheRuleOf(params) };
    return conversation.ask({ kind: "text", model, maxTokens, schemaJson: schemaOf(params) }, asked);
  });
  return rowOf(id, ask, tracksPrompts ? params : undefined);
}

/** A mark on the request itself stands at its end. */
function cacheRuleOf(params: Fields): CacheRule | undefined {
  const contents = (params.messages as Fields[]).map(({ content }) => content);
  const marked = [params, params.system, ...contents].flat().find(isMarked) as Fields | undefined;
  if (!marked) return undefined;
  const ttl = choiceAt(objectAt(marked.cache_control, "cache_control").ttl ?? "5m", "ttl", TTLS);
  return { finds: "marked", leastTokens: LEAST_CACHED_TOKENS, writesAll: marked === params, ttl };
}

function schemaOf(params: Fields): string | undefined {
  const { format } = objectAt(params.output_config ?? {}, "output_config", OUTPUT_CONFIG);
  if (!format) return undefined;
  const { type, schema } = objectAt(format, "output_config.format", FORMAT);
  choiceAt(type, "output_config.format.type", ["json_schema"]);
  return readSchema(objectAt(schema, "output_config.format.schema"));
}

function blockText(value: unknown): Part {
  const block = objectAt(value, "content");
  const type = choiceAt(block.type, "content.type", ["text", "image", "document", "tool_use", "tool_result"]);
  if (type === "text") return stringAt(block.text, "content.text");
  if (type !== "image" && type !== "document") return undefined;
  const source = objectAt(block.source, "source");
  if (type === "document" && (source.type === "text" || source.type === "content")) return undefined;
  const kind = choiceAt(source.type, "source.type", ["base64", "url", "file"]);
  const field = { base64: "data", url: "url", file: "file_id" }[kind];
  const given = stringAt(source[field], `source.${field}`);
  if (kind === "base64")
    choiceAt(source.media_type, "source.media_type", type === "image" ? IMAGE_TYPES : ["application/pdf"]);
  if (type === "image") return undefined;
  return kind === "base64" ? readPdf(given, "source.data") : REMOTE_PDF;
}
