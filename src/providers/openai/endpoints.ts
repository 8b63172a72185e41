import type { CapParam } from "../../definition/output-cap.ts";
import type { Json } from "../../json/json.ts";
import { PUBLISHED_CHOICES, PUBLISHED_FIELDS } from "../published.ts";
import {
  anything,
  between,
  boolean,
  list,
  object,
  objectOf,
  off,
  oneOf,
  type Params,
  params,
  text,
  USE_STEP_CAP,
  usuallyOneOf,
  whole,
  withPublished,
} from "../requests/params.ts";

export const RESPONSES = "/v1/responses";
export const CHAT = "/v1/chat/completions";
export const COMPLETIONS = "/v1/completions";
export const EMBEDDINGS = "/v1/embeddings";
export const MODERATIONS = "/v1/moderations";
export const IMAGE_GENERATIONS = "/v1/images/generations";
export const IMAGE_EDITS = "/v1/images/edits";

/** By endpoint. Chat's older `max_tokens` is refused by reasoning models. */
export const CAP_PARAMS = new Map<string, CapParam>([
  [RESPONSES, "max_output_tokens"],
  [CHAT, "max_completion_tokens"],
  [COMPLETIONS, "max_tokens"],
]);

const GENERATION = {
  model: text,
  stream: off,
  stream_options: object,
  temperature: between(0, 2),
  top_p: between(0, 1),
  user: text,
};
const PENALTIES = { frequency_penalty: between(-2, 2), presence_penalty: between(-2, 2) };
const SAMPLING = {
  ...PENALTIES,
  logit_bias: object,
  max_tokens: whole(1),
  n: whole(1, 128),
  seed: anything,
  stop: anything,
};
const CONVERSATION = {
  ...GENERATION,
  metadata: object,
  moderation: object,
  parallel_tool_calls: boolean,
  prompt_cache_key: text,
  prompt_cache_options: object,
  prompt_cache_retention: text,
  safety_identifier: text,
  service_tier: text,
  store: boolean,
  tool_choice: anything,
  tools: list,
  top_logprobs: whole(0, 20),
};

const RESPONSES_RULES = {
  ...CONVERSATION,
  background: off,
  context_management: list,
  conversation: anything,
  include: list,
  input: anything,
  instructions: text,
  max_output_tokens: whole(16),
  max_tool_calls: whole(1),
  previous_response_id: text,
  prompt: object,
  reasoning: objectOf("reasoning", PUBLISHED_FIELDS.reasoning, {
    effort: usuallyOneOf("reasoning.effort", PUBLISHED_CHOICES.reasoningEffort),
    summary: usuallyOneOf("reasoning.summary", PUBLISHED_CHOICES.reasoningSummary),
  }),
  text: objectOf("text", PUBLISHED_FIELDS.text, {
    verbosity: usuallyOneOf("text.verbosity", PUBLISHED_CHOICES.verbosity),
  }),
  truncation: text,
};

const CHAT_RULES = withPublished(PUBLISHED_FIELDS.chat, {
  ...CONVERSATION,
  ...SAMPLING,
  audio: object,
  function_call: anything,
  functions: list,
  logprobs: boolean,
  max_completion_tokens: whole(1),
  messages: list,
  modalities: list,
  prediction: object,
  reasoning_effort: usuallyOneOf("reasoning_effort", PUBLISHED_CHOICES.reasoningEffort),
  response_format: object,
  verbosity: usuallyOneOf("verbosity", PUBLISHED_CHOICES.verbosity),
  web_search_options: object,
});

const COMPLETIONS_RULES = {
  ...GENERATION,
  ...SAMPLING,
  best_of: whole(1),
  echo: boolean,
  logprobs: whole(0),
  prompt: anything,
  suffix: text,
};

const EMBEDDINGS_RULES = {
  model: text,
  input: anything,
  dimensions: whole(1),
  encoding_format: oneOf("float", "base64"),
  user: text,
};

const MODERATIONS_RULES = { model: text, input: anything };

// What the image models that run in Batch take, by the API reference.
const IMAGE_RULES = {
  model: text,
  prompt: text,
  background: oneOf("auto", "opaque", "transparent"),
  moderation: oneOf("auto", "low"),
  n: whole(1, 10),
  output_compression: whole(0, 100),
  output_format: oneOf("png", "jpeg", "webp"),
  quality: oneOf("auto", "low", "medium", "high", "xhigh", "max"),
  size: imageSize,
  stream: off,
  user: text,
};
const IMAGE_ADVICE = { response_format: "Leave it out: images always come back as bytes." };

function imageSize(value: Json): string | undefined {
  if (value === "auto") return undefined;
  const [, width = 0, height = 0] = /^(\d+)x(\d+)$/.exec(typeof value === "string" ? value : "")?.map(Number) ?? [];
  const [short, long] = [Math.min(width, height), Math.max(width, height)];
  const fits = long <= 3840 && long <= 3 * short && short * long >= 655_360 && short * long <= 8_294_400;
  return fits && short % 16 === 0 && long % 16 === 0
    ? undefined
    : "auto or WIDTHxHEIGHT, such as 1024x1024: multiples of 16 up to 3840, within 3:1, of 655,360 to 8,294,400 pixels";
}

const RESPONSES_CAP_ADVICE = `${USE_STEP_CAP} In a ready-made line, use "max_output_tokens".`;
const CHAT_ADVICE = {
  max_output_tokens: `${USE_STEP_CAP} In a ready-made line, use "max_completion_tokens".`,
  reasoning: 'Use "reasoning_effort".',
};

/** With the fields that only Groq takes, from groq-sdk. */
export const GROQ_CHAT = params(
  "The chat endpoint",
  {
    ...CHAT_RULES,
    include_reasoning: boolean,
    reasoning_effort: usuallyOneOf("reasoning_effort", [...PUBLISHED_CHOICES.reasoningEffort, "default"]),
    reasoning_format: text,
    search_settings: object,
    documents: list,
    citation_options: text,
    compound_custom: object,
    disable_tool_validation: boolean,
    include_domains: list,
    exclude_domains: list,
  },
  CHAT_ADVICE,
);

export const ENDPOINTS = new Map<string, Params>([
  [
    RESPONSES,
    // The API echoes the penalties in each response, though the SDK's type lacks them.
    params("The Responses endpoint", withPublished(PUBLISHED_FIELDS.responses, { ...RESPONSES_RULES, ...PENALTIES }), {
      max_tokens: RESPONSES_CAP_ADVICE,
      max_completion_tokens: RESPONSES_CAP_ADVICE,
      messages: 'Use "input".',
      reasoning_effort: 'Use "reasoning.effort".',
      response_format: 'Use the step\'s schema, or "text.format".',
      verbosity: 'Use "text.verbosity".',
    }),
  ],
  [CHAT, params("The chat endpoint", CHAT_RULES, CHAT_ADVICE)],
  [COMPLETIONS, params("The completions endpoint", withPublished(PUBLISHED_FIELDS.completions, COMPLETIONS_RULES))],
  [EMBEDDINGS, params("The embeddings endpoint", withPublished(PUBLISHED_FIELDS.embeddings, EMBEDDINGS_RULES))],
  [MODERATIONS, params("The moderations endpoint", withPublished(PUBLISHED_FIELDS.moderations, MODERATIONS_RULES))],
  [
    IMAGE_GENERATIONS,
    params("Image generation", withPublished(PUBLISHED_FIELDS.imageGenerations, IMAGE_RULES), IMAGE_ADVICE),
  ],
  [
    IMAGE_EDITS,
    params(
      "An image edit",
      withPublished(PUBLISHED_FIELDS.imageEdits, { ...IMAGE_RULES, images: list, mask: object }),
      IMAGE_ADVICE,
    ),
  ],
]);
