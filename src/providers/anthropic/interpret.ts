import type { Message, Usage as MessageUsage } from "@anthropic-ai/sdk/resources/messages";
import type { Answer, Usage } from "../answer.ts";
import { type Fields, fieldsOf, listOf, numberOf, textOf } from "../replies/fields.ts";
import {
  answerOf,
  CANCELLED,
  EXPIRED,
  notDone,
  refused,
  stoppedEarly,
  textVerdict,
  toolCalls,
  truncated,
  UNREADABLE,
  type Verdict,
} from "../replies/verdicts.ts";
import { errorVerdict } from "./errors.ts";

const CONTEXT_FULL = notDone(
  "failed",
  "truncated",
  "The model's context window filled before the answer ended. Shorten the prompt.",
);

export function interpretLine(line: unknown): Answer | undefined {
  const { custom_id: id, result } = fieldsOf(line);
  if (typeof id !== "string") return undefined;
  const { type, message, error } = fieldsOf(result);
  if (type === "succeeded")
    return answerOf(id, messageVerdict(fieldsOf(message)), usageOf(fieldsOf(fieldsOf(message).usage)));
  if (type === "errored") return answerOf(id, errorVerdict(fieldsOf(fieldsOf(error).error ?? error)));
  if (type === "canceled") return answerOf(id, CANCELLED);
  return answerOf(id, type === "expired" ? EXPIRED : UNREADABLE);
}

function messageVerdict(message: Fields<Message>): Verdict {
  const reason = message.stop_reason;
  const blocks = listOf(message.content);
  if (reason === "max_tokens") return truncated(textIn(blocks));
  if (reason === "model_context_window_exceeded") return CONTEXT_FULL;
  if (reason === "refusal")
    return refused(textOf(fieldsOf(message.stop_details).explanation) ?? "The model declined to answer.");
  if (reason === "tool_use") return toolCalls(blocks.filter((block) => fieldsOf(block).type === "tool_use"));
  if (reason !== "end_turn" && reason !== "stop_sequence") return stoppedEarly(textOf(reason));
  return textVerdict(textIn(blocks));
}

function textIn(blocks: readonly unknown[]): string {
  let text = "";
  for (const block of blocks) if (fieldsOf(block).type === "text") text += textOf(fieldsOf(block).text) ?? "";
  return text;
}

function usageOf(usage: Fields<MessageUsage>): Usage | undefined {
  const uncachedTokens = numberOf(usage.input_tokens);
  if (uncachedTokens === undefined) return undefined;
  const cachedInputTokens = numberOf(usage.cache_read_input_tokens) ?? 0;
  const cacheWriteTokens = numberOf(usage.cache_creation_input_tokens) ?? 0;
  const inputTokens = uncachedTokens + cachedInputTokens + cacheWriteTokens;
  const webSearches = numberOf(fieldsOf(usage.server_tool_use).web_search_requests);
  return {
    inputTokens,
    outputTokens: numberOf(usage.output_tokens) ?? 0,
    cachedInputTokens,
    cacheWriteTokens,
    hourCacheWriteTokens: numberOf(fieldsOf(usage.cache_creation).ephemeral_1h_input_tokens),
    tools: webSearches ? { webSearches } : undefined,
  };
}
