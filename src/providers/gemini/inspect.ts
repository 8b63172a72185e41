import { isJsonObject, type JsonObject } from "../../json/json.ts";
import { PDF_TYPE } from "../../media/media-types.ts";
import type { Findings } from "../../problems/problem.ts";
import { advise } from "../../problems/remedies.ts";
import type { Measure } from "../adapter.ts";
import { PUBLISHED_FIELDS } from "../published.ts";
import { fieldsOf, listOf, textOf } from "../replies/fields.ts";
import { addAttachment, addInline, addServiceTier, addTraits, HOSTED_TOOLS, Trait } from "../requests/measure.ts";
import {
  anything,
  between,
  boolean,
  checkParams,
  list,
  object,
  objectOf,
  outputCap,
  params,
  text,
  USE_STEP_CAP,
  whole,
  withPublished,
} from "../requests/params.ts";

/** The API takes a field's name in snake case too. */
function spellingsOf(name: string): string[] {
  return [name, name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`)];
}

const CONFIG_RULES = withPublished(PUBLISHED_FIELDS.generationConfig, {
  audioTranscriptionConfig: object,
  candidateCount: (count) => (count === 1 ? undefined : "1, since a row holds one answer"),
  enableEnhancedCivicAnswers: boolean,
  frequencyPenalty: between(-2, 2),
  imageConfig: object,
  logprobs: whole(0),
  maxOutputTokens: whole(1),
  mediaResolution: text,
  presencePenalty: between(-2, 2),
  responseFormat: anything,
  responseLogprobs: boolean,
  responseMimeType: text,
  responseModalities: list,
  responseSchema: object,
  seed: anything,
  speechConfig: object,
  stopSequences: list,
  temperature: between(0, 2),
  thinkingConfig: objectOf("generationConfig.thinkingConfig", PUBLISHED_FIELDS.thinkingConfig.flatMap(spellingsOf)),
  topK: whole(1),
  topP: between(0, 1),
});

const REQUEST = params(
  "A Gemini request",
  {
    contents: list,
    systemInstruction: object,
    generationConfig: object,
    safetySettings: list,
    tools: list,
    toolConfig: object,
    cachedContent: text,
    labels: object,
    serviceTier: text,
  },
  {
    ...Object.fromEntries(Object.keys(CONFIG_RULES).map((name) => [name, `Use "generationConfig.${name}".`])),
    config: 'Use "generationConfig".',
    maxOutputTokens: USE_STEP_CAP,
    max_tokens: USE_STEP_CAP,
    max_output_tokens: USE_STEP_CAP,
    size: 'Use "generationConfig.imageConfig".',
  },
);
const CONFIG = params(
  "Gemini's generationConfig",
  CONFIG_RULES,
  { responseJsonSchema: "Batch does not follow it. Use the step's schema." },
  "params.generationConfig.",
);
const IMAGE_CONFIG = params(
  "Gemini's imageConfig",
  withPublished(PUBLISHED_FIELDS.imageConfig, { aspectRatio: text, imageSize: text }),
  {},
  "params.generationConfig.imageConfig.",
);

/** By `imageSize`, from Google's page on Gemini 3.1 Flash Image. */
const IMAGE_TOKENS: Record<string, number> = { "512": 747, "1K": 1120, "2K": 1680, "4K": 2520 };
const CALLERS_TOOL = /^function_?declarations$/i;

export function inspectRequest(body: JsonObject, findings: Findings): Measure {
  const measure: Measure = { items: 1, attachments: 0, maxOutputTokens: undefined };
  checkParams(body, REQUEST, findings);
  const config = body.generationConfig;
  if (isJsonObject(config)) {
    checkParams(config, CONFIG, findings);
    if (isJsonObject(config.imageConfig)) checkParams(config.imageConfig, IMAGE_CONFIG, findings);
    measure.maxOutputTokens = outputCap(config.maxOutputTokens, "generationConfig.maxOutputTokens", findings);
    if (config.responseSchema && body.tools) {
      const fact = "Some Gemini models fail every request that has both tools and a schema.";
      findings.warning("tools_with_schema", advise(fact, "try_sample"), "params.tools");
    }
  }
  measure.imageTokens = IMAGE_TOKENS[textOf(fieldsOf(fieldsOf(config).imageConfig).imageSize) ?? "1K"];
  addServiceTier(measure, body.serviceTier);
  if (body.cachedContent) addTraits(measure, Trait.addsInput);
  for (const tool of listOf(body.tools))
    if (Object.keys(fieldsOf(tool)).some((name) => !CALLERS_TOOL.test(name))) addTraits(measure, HOSTED_TOOLS);
  for (const content of listOf(body.contents)) {
    for (const part of listOf(fieldsOf(content).parts)) {
      const { inlineData, fileData } = fieldsOf(part);
      if (isJsonObject(inlineData)) addInline(measure, inlineData.data);
      // An upload's address opens only with the key, so it is not one to try.
      const uri = textOf(fieldsOf(fileData).fileUri);
      if (!inlineData && !fileData) continue;
      addAttachment(measure, uri?.includes("/v1beta/files/") ? undefined : uri);
      const mediaType = textOf(fieldsOf(inlineData ?? fileData).mimeType);
      if (mediaType === PDF_TYPE) measure.hasDocuments = true;
      else if (!mediaType?.startsWith("image/")) addTraits(measure, Trait.addsInput);
    }
  }
  return measure;
}
