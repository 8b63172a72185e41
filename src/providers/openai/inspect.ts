import { isJsonObject, type Json, type JsonObject } from "../../json/json.ts";
import type { Findings } from "../../problems/problem.ts";
import type { Measure } from "../adapter.ts";
import { addAttachment, addInline, addServiceTier, addTraits, HOSTED_TOOLS, Trait } from "../requests/measure.ts";
import { checkParams, outputCap } from "../requests/params.ts";
import {
  CHAT,
  COMPLETIONS,
  EMBEDDINGS,
  ENDPOINTS,
  GROQ_CHAT,
  IMAGE_EDITS,
  MODERATIONS,
  RESPONSES,
} from "./endpoints.ts";
import { GROQ, type Host } from "./hosts.ts";
import { checkSampling } from "./sampling.ts";

// From the API reference.
const MAX_EMBEDDING_INPUTS = 2048;
const MAX_EMBEDDING_TOKENS = 8192;
const MAX_IMAGE_PROMPT_CHARACTERS = 32_000;
const MAX_EDIT_IMAGES = 16;
/** More than any natural text has, so that only an input that is surely too long draws the warning. */
const MAX_CHARACTERS_PER_TOKEN = 6;
/** The tools that the caller runs. Any other is the provider's to run, so a new one is taken to cost. */
const CALLERS_TOOL = /^(function|custom|namespace)$/;
/** Models that search or run code though the request names no tool. */
const HAS_OWN_TOOLS = /search|compound/;
/** Low to high are from OpenAI's guide to image generation, for 1024x1024. It gives none for the two above them. */
const IMAGE_TOKENS: Record<string, number> = { low: 272, medium: 1056, high: 4160, xhigh: 6240, max: 8320 };
const USUAL_IMAGE_TOKENS = 1056;

export function inspectRequest(body: JsonObject, endpoint: string, host: Host, findings: Findings): Measure {
  const measure: Measure = { items: 1, attachments: 0, maxOutputTokens: undefined };
  const params = host === GROQ && endpoint === CHAT ? GROQ_CHAT : ENDPOINTS.get(endpoint);
  if (!params) return measure;
  if (!host.hasOwnParams) {
    checkParams(body, params, findings);
    checkSampling(body, endpoint === CHAT, findings);
  } else if (body.stream)
    findings.problem("bad_parameter", "A row's answer is read whole. Leave stream out.", "params.stream");
  if (typeof body.n === "number" && body.n > 1) measure.items = body.n;
  if (endpoint === RESPONSES) {
    if (body.prompt === undefined && body.previous_response_id === undefined) need(body, "input", findings);
    addParts(measure, body.input);
    addBilling(measure, body);
    measure.maxOutputTokens = outputCap(body.max_output_tokens, "max_output_tokens", findings);
  } else if (endpoint === CHAT || endpoint === COMPLETIONS) {
    need(body, endpoint === CHAT ? "messages" : "prompt", findings);
    addParts(measure, body.messages);
    addBilling(measure, body);
    if (typeof body.best_of === "number") measure.items = Math.max(measure.items, body.best_of);
    measure.items *= inputCount(body.prompt);
    const name = typeof body.max_tokens === "number" ? "max_tokens" : "max_completion_tokens";
    const cap = outputCap(body[name], name, findings);
    measure.maxOutputTokens = cap && cap * measure.items;
  } else if (endpoint === EMBEDDINGS || endpoint === MODERATIONS) {
    need(body, "input", findings);
    addParts(measure, body.input);
    measure.maxOutputTokens = 0;
    if (endpoint === EMBEDDINGS) measure.items = checkEmbeddingInputs(body.input, findings);
  } else checkImageRequest(body, endpoint === IMAGE_EDITS, measure, findings);
  return measure;
}

function addBilling(measure: Measure, body: JsonObject): void {
  addServiceTier(measure, body.service_tier);
  if (body.previous_response_id || body.conversation) addTraits(measure, Trait.addsInput);
  const { tools, model } = body;
  // A stored prompt may bring tools of its own.
  if (
    isJsonObject(body.prompt) ||
    body.web_search_options ||
    (typeof model === "string" && HAS_OWN_TOOLS.test(model)) ||
    (Array.isArray(tools) && tools.some((tool) => isJsonObject(tool) && !CALLERS_TOOL.test(String(tool.type))))
  )
    addTraits(measure, HOSTED_TOOLS);
}

function imageTokens({ quality, size }: JsonObject): number {
  const [, width = 1024, height = 1024] = /^(\d+)x(\d+)$/.exec(typeof size === "string" ? size : "") ?? [];
  const ofSquare = (typeof quality === "string" && IMAGE_TOKENS[quality]) || USUAL_IMAGE_TOKENS;
  return Math.round((ofSquare * Number(width) * Number(height)) / 1024 ** 2);
}

function need(body: JsonObject, name: string, findings: Findings): void {
  const value = body[name];
  if (value === undefined || value === null || (Array.isArray(value) && value.length === 0)) {
    findings.problem("missing_parameter", `The request has no "${name}", which its endpoint needs.`, `params.${name}`);
  }
}

/** A list of numbers is one input, given as tokens. */
function inputCount(input: Json | undefined): number {
  return Array.isArray(input) && typeof input[0] !== "number" ? Math.max(1, input.length) : 1;
}

/** Finds the images and files among messages or their parts, in either endpoint's form. */
function addParts(measure: Measure, parts: Json | undefined): void {
  if (!Array.isArray(parts)) return;
  for (const part of parts) {
    if (!isJsonObject(part)) continue;
    if (part.type === "input_file" || part.file) measure.hasDocuments = true;
    if (part.type === "item_reference" || part.input_audio) addTraits(measure, Trait.addsInput);
    if (Array.isArray(part.output)) addParts(measure, part.output);
    else if (part.content !== undefined) addParts(measure, part.content);
    else if (part.type === "input_image") addAttachment(measure, part.image_url);
    else if (part.type === "input_file") addAttachment(measure, part.file_url ?? part.file_data);
    else if (isJsonObject(part.image_url)) addAttachment(measure, part.image_url.url);
    else if (isJsonObject(part.file)) addAttachment(measure, part.file.file_data);
    else if (isJsonObject(part.input_audio)) {
      addAttachment(measure, undefined);
      addInline(measure, part.input_audio.data);
    }
  }
}

function checkEmbeddingInputs(input: Json | undefined, findings: Findings): number {
  const count = inputCount(input);
  if (count > MAX_EMBEDDING_INPUTS) {
    findings.problem(
      "too_many_inputs",
      `The request has ${count} inputs and may have ${MAX_EMBEDDING_INPUTS}. Split it.`,
      "prompt",
    );
  }
  const inputs = Array.isArray(input) ? input : [input];
  for (const one of inputs) {
    if (typeof one === "string" && one.length > MAX_EMBEDDING_TOKENS * MAX_CHARACTERS_PER_TOKEN) {
      const message = `An input of ${one.length} characters will not fit in ${MAX_EMBEDDING_TOKENS} tokens. Shorten it with | truncate.`;
      findings.warning("long_input", message, "prompt");
    }
  }
  if (inputs.includes("")) findings.problem("empty_prompt", "An input to embed is blank. Leave it out.", "prompt");
  return count;
}

function checkImageRequest(body: JsonObject, isEdit: boolean, measure: Measure, findings: Findings): void {
  need(body, "prompt", findings);
  measure.imageTokens = imageTokens(body);
  const { prompt } = body;
  if (
    typeof prompt === "string" &&
    prompt.length > MAX_IMAGE_PROMPT_CHARACTERS &&
    [...prompt].length > MAX_IMAGE_PROMPT_CHARACTERS
  ) {
    const message = `The prompt has ${[...prompt].length} characters and may have ${MAX_IMAGE_PROMPT_CHARACTERS}. Shorten it with | truncate.`;
    findings.problem("prompt_too_long", message, "prompt");
  }
  if (body.background === "transparent" && body.output_format === "jpeg") {
    findings.problem(
      "bad_parameter",
      "A JPEG cannot be transparent. Set output_format to png or webp.",
      "params.output_format",
    );
  }
  if (!isEdit) return;
  const images = Array.isArray(body.images) ? body.images : [];
  if (images.length === 0) {
    findings.problem(
      "missing_image",
      "There is no image to edit. Fill in the row, or skip such rows with the step's when.",
      "images",
    );
  } else if (images.length > MAX_EDIT_IMAGES) {
    findings.problem(
      "too_many_images",
      `The edit has ${images.length} images and may have ${MAX_EDIT_IMAGES}. Leave some out.`,
      "images",
    );
  }
  for (const image of [...images, body.mask]) if (isJsonObject(image)) addAttachment(measure, image.image_url);
}
