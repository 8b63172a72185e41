import { isJsonObject, type JsonObject } from "../../json/json.ts";
import type { Findings } from "../../problems/problem.ts";
import type { Measure } from "../adapter.ts";
import { PUBLISHED_CHOICES, PUBLISHED_FIELDS } from "../published.ts";
import { fieldsOf, listOf } from "../replies/fields.ts";
import { addAttachment, addInline, addTraits, HOSTED_TOOLS, Trait } from "../requests/measure.ts";
import {
  anything,
  checkParams,
  list,
  object,
  objectOf,
  off,
  outputCap,
  params,
  text,
  USE_STEP_CAP,
  usuallyOneOf,
  whole,
  withPublished,
} from "../requests/params.ts";

const NO_SAMPLING = "Anthropic's API no longer takes sampling settings. Leave it out.";
const MESSAGE = params(
  "A request in an Anthropic batch",
  withPublished(PUBLISHED_FIELDS.messages, {
    model: text,
    max_tokens: whole(1),
    messages: list,
    system: anything,
    cache_control: object,
    container: anything,
    diagnostics: object,
    inference_geo: text,
    metadata: object,
    output_config: objectOf("output_config", PUBLISHED_FIELDS.outputConfig, {
      effort: usuallyOneOf("output_config.effort", PUBLISHED_CHOICES.outputEffort),
    }),
    service_tier: text,
    stop_sequences: list,
    stream: off,
    thinking: objectOf("thinking", PUBLISHED_FIELDS.thinking),
    tool_choice: object,
    tools: list,
  }),
  {
    temperature: NO_SAMPLING,
    top_p: NO_SAMPLING,
    top_k: NO_SAMPLING,
    max_output_tokens: USE_STEP_CAP,
    max_completion_tokens: USE_STEP_CAP,
    response_format: "Use the step's schema.",
    speed: "A batch has one speed. Leave it out.",
    workspace_id: "Set ANTHROPIC_WORKSPACE_ID.",
    user_profile_id: "The SDK sends it as a header. Leave it out.",
    stop: 'Use "stop_sequences".',
  },
);

export function inspectRequest(body: JsonObject, findings: Findings): Measure {
  checkParams(body, MESSAGE, findings);
  const cap = outputCap(body.max_tokens, "max_tokens", findings);
  const measure: Measure = { items: 1, attachments: 0, maxOutputTokens: cap };
  const budget = fieldsOf(body.thinking).budget_tokens;
  if (body.max_tokens === null) {
    findings.problem(
      "bad_parameter",
      "max_tokens cannot be null. Give a number, or leave it out.",
      "params.max_tokens",
    );
  } else if (cap !== undefined && typeof budget === "number" && budget >= cap) {
    findings.problem(
      "bad_parameter",
      `The output cap is ${cap}, and must be more than the thinking budget of ${budget}.`,
      "params.max_tokens",
    );
  }
  if (body.cache_control) addTraits(measure, Trait.writesCache);
  if (body.container || body.mcp_servers) addTraits(measure, HOSTED_TOOLS);
  for (const tool of listOf(body.tools))
    addTraits(measure, (fieldsOf(tool).type ?? "custom") === "custom" ? Trait.declaresTools : HOSTED_TOOLS);
  addBlocks(measure, body.tools);
  addBlocks(measure, body.system);
  addBlocks(measure, body.messages);
  return measure;
}

/** Finds the images, documents and cache marks, at any depth: a tool's result holds blocks of its own. */
function addBlocks(measure: Measure, blocks: unknown): void {
  for (const block of listOf(blocks)) {
    const { type, source, content, cache_control: cacheMark } = fieldsOf(block);
    if (cacheMark) addTraits(measure, Trait.writesCache);
    addBlocks(measure, content);
    if (!isJsonObject(source)) continue;
    if (type !== "image") measure.hasDocuments = true;
    addAttachment(measure, source.url);
    addInline(measure, source.data);
  }
}
