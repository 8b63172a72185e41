import type { Candidate, GenerateContentResponse, GenerateContentResponseUsageMetadata, Part } from "@google/genai";
import type { Lane } from "../adapter.ts";
import type { Answer, Usage } from "../answer.ts";
import { type Fields, fieldsOf, listOf, numberOf, textOf } from "../replies/fields.ts";
import {
  answerOf,
  EMPTY,
  NO_IMAGE,
  refused,
  stoppedEarly,
  textVerdict,
  toolCalls,
  truncated,
  UNREADABLE,
  type Verdict,
} from "../replies/verdicts.ts";
import { IMAGE } from "./compile.ts";
import { errorVerdict } from "./errors.ts";

const BLOCKED = /SAFETY|RECITATION|BLOCKLIST|PROHIBITED_CONTENT|SPII|LANGUAGE/;

export function interpretLine(line: unknown, lane: Lane): Answer | undefined {
  const { key: id, response, error, status } = fieldsOf(line);
  if (typeof id !== "string") return undefined;
  const reply = fieldsOf<GenerateContentResponse & { error: unknown }>(response);
  // Google's guide calls a request's error its status.
  const fault = fieldsOf(error ?? reply.error ?? status);
  const usage = usageOf(reply);
  if (fault.code || fault.message) return answerOf(id, errorVerdict(fault), usage);
  return answerOf(id, response ? responseVerdict(reply, lane.endpoint === IMAGE) : UNREADABLE, usage);
}

function responseVerdict(reply: Fields<GenerateContentResponse>, wantsImage: boolean): Verdict {
  const blockReason = textOf(fieldsOf(reply.promptFeedback).blockReason);
  if (blockReason) return refused(`Gemini blocked the prompt (${blockReason}).`);
  const [first] = listOf(reply.candidates);
  if (first === undefined) return wantsImage ? NO_IMAGE : EMPTY;
  const candidate = fieldsOf<Candidate>(first);
  const reason = textOf(candidate.finishReason);
  if (reason !== "STOP" && reason !== "MAX_TOKENS") {
    if (reason === "NO_IMAGE" || reason === "IMAGE_OTHER") return NO_IMAGE;
    return BLOCKED.test(reason ?? "") ? refused(`Gemini blocked the answer (${reason}).`) : stoppedEarly(reason);
  }
  let text = "";
  let media: Verdict["media"];
  let calls: unknown[] | undefined;
  for (const entry of listOf(fieldsOf(candidate.content).parts)) {
    const part = fieldsOf<Part>(entry);
    // Thoughts include the drafts of an image.
    if (part.thought === true) continue;
    const data = textOf(fieldsOf(part.inlineData).data);
    if (data) media = [...(media ?? []), { data }];
    else if (part.functionCall) calls = [...(calls ?? []), part.functionCall];
    else text += textOf(part.text) ?? "";
  }
  if (reason === "MAX_TOKENS") return truncated(wantsImage ? undefined : text);
  if (wantsImage) return media ? { outcome: "done", media } : NO_IMAGE;
  if (media) return { outcome: "done", text: text || undefined, media };
  return calls ? toolCalls(calls) : textVerdict(text);
}

/** Counts of zero are left out, and thoughts are counted apart from the answer. */
function usageOf(reply: Fields<GenerateContentResponse>): Usage | undefined {
  const usage = fieldsOf<GenerateContentResponseUsageMetadata & { serviceTier: string }>(reply.usageMetadata);
  const { groundingMetadata } = fieldsOf<Candidate>(listOf(reply.candidates)[0]);
  const webSearches = listOf(fieldsOf(groundingMetadata).webSearchQueries).length;
  const promptTokens = numberOf(usage.promptTokenCount);
  if (promptTokens === undefined) return undefined;
  return {
    inputTokens: promptTokens + (numberOf(usage.toolUsePromptTokenCount) ?? 0),
    outputTokens: (numberOf(usage.candidatesTokenCount) ?? 0) + (numberOf(usage.thoughtsTokenCount) ?? 0),
    cachedInputTokens: numberOf(usage.cachedContentTokenCount),
    imageOutputTokens: numberOf(
      fieldsOf(listOf(usage.candidatesTokensDetails).find((detail) => fieldsOf(detail).modality === "IMAGE"))
        .tokenCount,
    ),
    tier: textOf(usage.serviceTier),
    tools: webSearches ? { webSearches } : undefined,
  };
}
