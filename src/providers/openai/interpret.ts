import type { ChatCompletion, ChatCompletionMessage } from "openai/resources/chat/completions";
import type { ImagesResponse } from "openai/resources/images";
import type { Response } from "openai/resources/responses/responses";
import { formatCount } from "../../problems/format-amounts.ts";
import type { Lane } from "../adapter.ts";
import type { Answer, ToolUsage, Usage } from "../answer.ts";
import { type Fields, fieldsOf, listOf, numberOf, textOf } from "../replies/fields.ts";
import {
  answerOf,
  EMPTY,
  NO_IMAGE,
  notDone,
  refused,
  stoppedEarly,
  textVerdict,
  toolCalls,
  truncated,
  UNREADABLE,
  type Verdict,
} from "../replies/verdicts.ts";
import { CHAT, COMPLETIONS, EMBEDDINGS, MODERATIONS, RESPONSES } from "./endpoints.ts";
import { errorVerdict } from "./errors.ts";

/** The base64 of an image, from the image endpoints and from the image tool of Responses. */
export const MEDIA_KEYS = ["b64_json", "result"];
/** The calls that are the caller's to run, and so are the answer. */
const CALL_FOR_CALLER = /^((function|custom_tool|computer|(local_)?shell|apply_patch)_call|mcp_approval_request)$/;
/** The last is Together's. */
const FINISHED: unknown[] = ["stop", "tool_calls", "function_call", "eos"];
const FILTERED = refused("The provider's content filter stopped the answer.");

const NUMBER = String.raw`-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?`;
const VECTOR = new RegExp(`"embedding": ?(\\[${NUMBER}(?:, ?${NUMBER})*\\])`, "g");

/** A vector's digits go out as they came, so it is made a string. Reading and writing its numbers would take most of the job's time. */
export function quoteVectors(line: string, { endpoint }: Lane): string {
  return endpoint === EMBEDDINGS
    ? line.replace(VECTOR, (_, vector: string) => `"embedding":"${vector.replaceAll(" ", "")}"`)
    : line;
}

export function interpretLine(line: unknown, { endpoint }: Lane, cutsPrompts = false): Answer | undefined {
  const { custom_id: id, response, error: lineError } = fieldsOf(line);
  if (typeof id !== "string") return undefined;
  const reply = fieldsOf(response);
  const body = fieldsOf(reply.body);
  const status = numberOf(reply.status_code) ?? 0;
  const error = errorIn(body.error) ?? errorIn(lineError);
  const isSuccess = status >= 200 && status < 300;
  const usage = usageOf(body, endpoint.startsWith("/v1/images/"));
  const verdict =
    isSuccess && !error
      ? (cutsPrompts && cutPrompt(usage)) || bodyVerdict(body, endpoint)
      : errorVerdict(error ?? {}, isSuccess ? statusIn(error) : status);
  const answer = answerOf(id, verdict, usage);
  const costMicroUsd = reportedCost(fieldsOf(body.usage));
  return costMicroUsd === undefined ? answer : { ...answer, costMicroUsd };
}

/** OpenRouter answers 200 once it has begun, and gives a later failure's status as the error's code. */
function statusIn({ code }: Fields = {}): number {
  return typeof code === "number" && code >= 400 && code < 600 ? code : 400;
}

/** Ollama cuts a prompt to its context, and says so only by counting just that many tokens. A context is a power of two. */
function cutPrompt({ inputTokens = 0 }: Partial<Usage> = {}): Verdict | undefined {
  if (inputTokens < 2048 || !Number.isInteger(Math.log2(inputTokens))) return undefined;
  const message = `The prompt filled the context of ${formatCount(inputTokens)} tokens, so the model did not read all of it. Raise OLLAMA_CONTEXT_LENGTH or shorten the prompt, and retry.`;
  return notDone("failed", "prompt_too_long", message);
}

/** OpenRouter gives dollars, less what goes to a key of the user's own. xAI gives ticks, of which a dollar has 10^10. */
function reportedCost({ cost, is_byok, cost_in_usd_ticks: ticks }: Fields): number | undefined {
  if (typeof ticks === "number") return numberOf(ticks / 1e4);
  return typeof cost === "number" && !is_byok ? numberOf(cost * 1e6) : undefined;
}

function errorIn(value: unknown): Fields | undefined {
  if (!value) return undefined;
  const error = typeof value === "string" ? { message: value } : fieldsOf(value);
  // Azure wraps a request's error in the message of another.
  if (typeof error.message === "object") return errorIn(fieldsOf(error.message).error) ?? error;
  return error.message || error.code ? error : undefined;
}

function bodyVerdict(body: Fields, endpoint: string): Verdict {
  if (endpoint === RESPONSES) return responseVerdict(body);
  if (endpoint === CHAT || endpoint === COMPLETIONS) {
    const choices = listOf(body.choices);
    if (choices.length <= 1) return choices.length === 1 ? choiceVerdict(fieldsOf(choices[0])) : EMPTY;
    const verdicts = choices.map((choice) => choiceVerdict(fieldsOf(choice)));
    return verdicts.find(({ outcome }) => outcome === "done") ?? verdicts[0] ?? EMPTY;
  }
  if (endpoint === MODERATIONS)
    return listOf(body.results).length > 0 ? textVerdict(JSON.stringify(body.results)) : EMPTY;
  return endpoint === EMBEDDINGS ? embeddingVerdict(listOf(body.data)) : imageVerdict(body);
}

function responseVerdict(body: Fields<Response>): Verdict {
  if (body.status === "incomplete") {
    const { reason } = fieldsOf(body.incomplete_details);
    if (reason === "content_filter") return FILTERED;
    return reason === "max_output_tokens" ? truncated() : stoppedEarly(textOf(reason));
  }
  if (!Array.isArray(body.output)) return UNREADABLE;
  if ((body.status ?? "completed") !== "completed") return stoppedEarly(textOf(body.status));
  let text = "";
  let lastMessage = "";
  let calls: Fields[] | undefined;
  let media: Verdict["media"];
  for (const entry of body.output) {
    const item = fieldsOf(entry);
    if (item.type === "message") {
      // Commentary is what the model says on its way to the answer.
      if (item.phase === "commentary") continue;
      let message = "";
      for (const content of listOf(item.content)) {
        const part = fieldsOf(content);
        if (part.type === "refusal") return refused(textOf(part.refusal) ?? "The model declined to answer.");
        message += textOf(part.text) ?? "";
      }
      // Some models give their one message twice.
      if (message !== lastMessage) text += message;
      lastMessage = message;
    } else if (item.type === "image_generation_call") {
      const data = textOf(item.result);
      if (data) media = [...(media ?? []), { data }];
    } else if (item.type !== "reasoning" && CALL_FOR_CALLER.test(textOf(item.type) ?? ""))
      calls = [...(calls ?? []), item];
  }
  if (media) return { outcome: "done", text: text || undefined, media };
  return calls ? toolCalls(calls) : textVerdict(text);
}

function choiceVerdict(choice: Fields<ChatCompletion.Choice & { text: string }>): Verdict {
  const message = fieldsOf<ChatCompletionMessage>(choice.message);
  const refusal = textOf(message.refusal);
  if (refusal) return refused(refusal);
  const reason = choice.finish_reason;
  if (reason === "length") return truncated(contentOf(message.content) ?? textOf(choice.text));
  if (reason === "content_filter") return FILTERED;
  if (!FINISHED.includes(reason)) return stoppedEarly(textOf(reason));
  if (listOf(message.tool_calls).length > 0) return toolCalls(listOf(message.tool_calls));
  if (fieldsOf(message.function_call).name) return toolCalls([message.function_call]);
  return textVerdict(
    contentOf(message.content) ?? textOf(choice.text) ?? textOf(fieldsOf(message.audio).transcript) ?? "",
  );
}

/** Mistral's reasoning models give parts, among which are their thoughts. */
function contentOf(content: unknown): string | undefined {
  if (!Array.isArray(content)) return textOf(content);
  return textOf(content.map((part) => (fieldsOf(part).type === "text" ? textOf(fieldsOf(part).text) : "")).join(""));
}

function embeddingVerdict(data: readonly unknown[]): Verdict {
  const vectors = data
    .map((item) => fieldsOf(item))
    .sort((a, b) => (numberOf(a.index) ?? 0) - (numberOf(b.index) ?? 0))
    .map(({ embedding }) => embedding);
  if (vectors.length === 0 || vectors.some((vector) => !textOf(vector) && listOf(vector).length === 0)) return EMPTY;
  if (vectors.length === 1) return textVerdict(textOf(vectors[0]) ?? JSON.stringify(vectors[0]));
  return textVerdict(
    `[${vectors.map((vector) => (textOf(vector)?.startsWith("[") ? vector : JSON.stringify(vector))).join()}]`,
  );
}

function imageVerdict(body: Fields<ImagesResponse>): Verdict {
  const media = listOf(body.data).flatMap((item): NonNullable<Verdict["media"]> => {
    const data = textOf(fieldsOf(item).b64_json);
    const url = textOf(fieldsOf(item).url);
    if (data) return [{ data }];
    return url ? [{ url }] : [];
  });
  return media.length > 0 ? { outcome: "done", media } : NO_IMAGE;
}

function usageOf(body: Fields, makesImages: boolean): Usage | undefined {
  const usage = fieldsOf(body.usage);
  const inputTokens = numberOf(usage.input_tokens ?? usage.prompt_tokens);
  if (inputTokens === undefined) return undefined;
  const outputTokens = numberOf(usage.output_tokens ?? usage.completion_tokens) ?? 0;
  const input = fieldsOf(usage.input_tokens_details ?? usage.prompt_tokens_details);
  return {
    inputTokens,
    outputTokens,
    cachedInputTokens: numberOf(input.cached_tokens),
    cacheWriteTokens: numberOf(input.cache_write_tokens),
    imageInputTokens: numberOf(input.image_tokens),
    imageOutputTokens: makesImages
      ? (numberOf(fieldsOf(usage.output_tokens_details).image_tokens) ?? outputTokens)
      : undefined,
    tier: textOf(body.service_tier),
    tools: toolUsageOf(body),
  };
}

function toolUsageOf(body: Fields): ToolUsage | undefined {
  // A chat model that searches does so once for each call, and its reply has no count.
  if (body.choices) return textOf(body.model)?.includes("search") ? { webSearches: 1 } : undefined;
  let [webSearches, fileSearches, images] = [0, 0, 0];
  for (const item of listOf(body.output)) {
    const { type, action } = fieldsOf(item);
    // Opening a page that was found has no fee.
    if (type === "web_search_call" && (fieldsOf(action).type ?? "search") === "search") webSearches++;
    else if (type === "file_search_call") fileSearches++;
    else if (type === "image_generation_call") images++;
  }
  const counted = fieldsOf(body.tool_usage);
  webSearches = numberOf(fieldsOf(counted.web_search).num_requests) || webSearches;
  if (webSearches + fileSearches + images === 0) return undefined;
  const { input_tokens: input, output_tokens: output } = fieldsOf(counted.image_gen);
  return { webSearches, fileSearches, imageInputTokens: numberOf(input), imageOutputTokens: numberOf(output) };
}
