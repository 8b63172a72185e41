import type { CacheRule } from "../batches/caching.ts";
import { Conversation, type Part } from "../batches/conversation.ts";
import { hasSearchTool } from "../batches/extras.ts";
import { type Pdf, type PdfRules, REMOTE_PDF, readPdf } from "../batches/pdf.ts";
import type { Ask } from "../batches/row.ts";
import { choiceAt, type Fields, integerAt, listAt, names, objectAt, stringAt } from "../http/fields.ts";
import { invalid } from "../http/rejection.ts";
import { readStrictSchema } from "./strict-schema.ts";

const SHARED = `model metadata moderation parallel_tool_calls prompt_cache_key prompt_cache_options prompt_cache_retention
  safety_identifier service_tier store stream stream_options temperature tool_choice tools top_logprobs top_p user`;
const RESPONSES = names(`${SHARED} background context_management conversation include input instructions
  max_output_tokens max_tool_calls previous_response_id prompt reasoning text truncation access_programs background_options
  image storage_routing`);
const CHAT = names(`${SHARED} messages audio frequency_penalty function_call functions logit_bias logprobs
  max_completion_tokens max_tokens modalities n prediction presence_penalty reasoning_effort response_format seed stop
  verbosity web_search_options`);
const COMPLETIONS = names(`model prompt best_of echo frequency_penalty logit_bias logprobs max_tokens n presence_penalty
  seed stop stream stream_options suffix temperature top_p user`);
const TEXT_OPTIONS = names("format verbosity");
const ROLES = ["user", "system", "developer", "assistant", "tool"];
const FORMAT_TYPES = ["text", "json_object", "json_schema"];
/** A page is billed as its text and a picture. OpenAI gives no figure for them. */
const PDFS: PdfRules = { pageTokens: 3000, maxPages: Infinity, maxBytes: 50_000_000 };
const CHAT_FILE = names("file_data file_id filename");

export function readResponsesRequest(body: Fields, model: string): Ask {
  if ("response_format" in body) {
    const message = "Unsupported parameter: 'response_format'. In the Responses API, it has moved to 'text.format'.";
    throw invalid(message, "response_format", "unsupported_parameter");
  }
  objectAt(body, "", RESPONSES);
  checkSampling(body, model, objectAt(body.reasoning ?? {}, "reasoning").effort);
  const conversation = new Conversation(PDFS);
  conversation.add("system", stringAt(body.instructions ?? "", "instructions"));
  if (typeof body.input === "string") conversation.add("user", body.input);
  else addMessages(conversation, body.input, "input", responsesPartText);
  const format = body.text ? objectAt(body.text, "text", TEXT_OPTIONS).format : undefined;
  const schemaJson = format ? schemaOf(objectAt(format, "text.format"), "text.format") : undefined;
  const recalls = Boolean(body.previous_response_id ?? body.conversation ?? body.prompt);
  const asked = {
    searches: hasSearchTool(body.tools),
    recalls,
    tier: body.service_tier,
    cache: cacheRuleOf(body, model),
  };
  return conversation.ask({ kind: "text", model, maxTokens: capOf(body, "max_output_tokens"), schemaJson }, asked);
}

export function readChatRequest(body: Fields, model: string): Ask {
  objectAt(body, "", CHAT);
  checkSampling(body, model, body.reasoning_effort);
  const conversation = new Conversation(PDFS);
  addMessages(conversation, body.messages, "messages", chatPartText);
  const format = body.response_format ? objectAt(body.response_format, "response_format") : undefined;
  const schemaJson = format && schemaOf(format, "response_format", "json_schema");
  const maxTokens = Math.min(capOf(body, "max_completion_tokens"), capOf(body, "max_tokens"));
  return conversation.ask(
    { kind: "text", model, maxTokens, schemaJson },
    { tier: body.service_tier, cache: cacheRuleOf(body, model) },
  );
}

export function readCompletionRequest(body: Fields, model: string): Ask {
  const conversation = new Conversation();
  conversation.add("user", stringAt(objectAt(body, "", COMPLETIONS).prompt, "prompt"));
  return conversation.ask({ kind: "text", model, maxTokens: capOf(body, "max_tokens"), schemaJson: undefined });
}

/** From GPT-5.6 a prefix is cached at a breakpoint, and unless the mode is explicit there is one at the end. */
function cacheRuleOf({ prompt_cache_options: options }: Fields, model: string): CacheRule {
  const leastTokens = 1024;
  if (/^gpt-(5\.[6-9]|[6-9])/.test(model))
    return {
      finds: "marked",
      leastTokens,
      writesAll: objectAt(options ?? {}, "prompt_cache_options").mode !== "explicit",
    };
  if (options)
    throw invalid(
      "'prompt_cache_options' is not supported on this model.",
      "prompt_cache_options",
      "unsupported_parameter",
    );
  return { finds: "automatic", leastTokens };
}

function checkSampling(body: Fields, model: string, effort: unknown): void {
  const param = ["temperature", "top_p"].find((name) => (body[name] ?? 1) !== 1);
  if (param && model.startsWith("gpt-6") && effort !== "none")
    throw invalid(
      `Unsupported parameter: '${param}' is not supported with this model.`,
      param,
      "unsupported_parameter",
    );
}

function capOf(body: Fields, param: string): number {
  return body[param] == null ? Infinity : integerAt(body[param], param, 1);
}

function addMessages(
  conversation: Conversation,
  messages: unknown,
  param: string,
  textOf: (part: unknown) => Part,
): void {
  for (const message of listAt(messages, param)) {
    const { role, content, type = "message" } = objectAt(message, param);
    if (type !== "message") continue;
    choiceAt(role, "role", ROLES);
    if (typeof content === "string") conversation.add(role, content);
    else if (content != null || role !== "assistant") conversation.addParts(role, listAt(content, "content"), textOf);
  }
}

function responsesPartText(value: unknown): Part {
  const part = objectAt(value, "content");
  const type = choiceAt(part.type, "content.type", ["input_text", "output_text", "input_image", "input_file"]);
  if (type === "input_file") return readFile(part, "content");
  if (type === "input_image" && !part.file_id) checkImageUrl(part.image_url, "image_url");
  return type.endsWith("text") ? stringAt(part.text, "content.text") : undefined;
}

function chatPartText(value: unknown): Part {
  const part = objectAt(value, "content");
  const type = choiceAt(part.type, "content.type", ["text", "image_url", "input_audio", "file"]);
  if (type === "file") return readFile(objectAt(part.file, "file", CHAT_FILE), "file");
  if (type === "image_url") checkImageUrl(objectAt(part.image_url, "image_url").url, "image_url.url");
  return type === "text" ? stringAt(part.text, "content.text") : undefined;
}

/** Inline data of another type counts as an image does. */
function readFile({ file_id, file_url, file_data, filename }: Fields, param: string): Pdf | undefined {
  if ([file_id, file_url, file_data].filter((source) => source != null).length !== 1)
    throw invalid(`'${param}' takes exactly one of file_id, file_url and file_data.`, param, "invalid_value");
  if (file_data == null) {
    stringAt(file_id ?? file_url, param);
    return REMOTE_PDF;
  }
  stringAt(filename, `${param}.filename`);
  const [, type, base64] = /^data:([^;,]+);base64,(.*)$/s.exec(stringAt(file_data, `${param}.file_data`)) ?? [];
  if (base64 === undefined)
    throw invalid(`Invalid '${param}.file_data': expected a base64 data URL.`, `${param}.file_data`, "invalid_value");
  return type === "application/pdf" ? readPdf(base64, `${param}.file_data`) : undefined;
}

const MAX_IMAGE_URL_LENGTH = 20_971_520;

/** The URL is never fetched. */
export function checkImageUrl(value: unknown, param: string): void {
  const url = stringAt(value, param);
  if (url.length > MAX_IMAGE_URL_LENGTH)
    throw invalid(`Invalid '${param}': string too long.`, param, "string_above_max_length");
  if (!/^(https?:\/\/|data:image\/\w+;base64,)/i.test(url))
    throw invalid(`Invalid '${param}': expected a URL.`, param, "invalid_value");
}

/** Chat nests the schema's fields under `nestedIn`; Responses has them beside `type`. */
function schemaOf(format: Fields, param: string, nestedIn?: string): string | undefined {
  const type = choiceAt(format.type, `${param}.type`, FORMAT_TYPES);
  if (type !== "json_schema") return type === "json_object" ? '{"type":"object"}' : undefined;
  const { name, schema, strict } = nestedIn ? objectAt(format[nestedIn], `${param}.${nestedIn}`) : format;
  if (!/^[\w-]{1,64}$/.test(stringAt(name, `${param}.name`))) {
    throw invalid(
      `Invalid '${param}.name': expected to match '^[a-zA-Z0-9_-]{1,64}$'.`,
      `${param}.name`,
      "invalid_value",
    );
  }
  const root = objectAt(schema, `${param}.schema`);
  return strict ? readStrictSchema(root) : JSON.stringify(root);
}
