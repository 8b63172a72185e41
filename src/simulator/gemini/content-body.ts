import { outputOf, THOUGHT } from "../answers/output.ts";
import { cacheUseOf, extrasIn, isBilled, type Outcome, type Row } from "../batches/row.ts";
import { rejectionOf } from "../batches/row-rejection.ts";
import { type Content, commaSeparated, wrap } from "../http/reply.ts";
import { pictureBase64 } from "../pictures/picture.ts";
import { grpcError } from "./errors.ts";

const FINISH_REASONS = { stop: "STOP", length: "MAX_TOKENS", refusal: "SAFETY" };
const SIGNATURE = btoa("An opaque signature of the model's thinking. ".repeat(6));

/** A blocked prompt is not an error on Gemini: it is a response with no candidates. */
export function hasResponse(outcome: Outcome): boolean {
  return isBilled(outcome) || outcome === "moderation_blocked";
}

export function contentBody(
  row: Row,
  outcome: Outcome,
  id: string,
  imageBytes: number | undefined,
  isLive = false,
): Content {
  const { task, inputTokens } = row;
  const identity = `"modelVersion":${JSON.stringify(task.model)},"responseId":"${id}"`;
  if (outcome === "moderation_blocked") return `{"promptFeedback":{"blockReason":"PROHIBITED_CONTENT"},${identity}}`;

  const { text, finish, tokens, reasoningTokens } = outputOf(row, outcome);
  const parts: Content[] = outcome === "thought_parts" ? [JSON.stringify({ text: THOUGHT, thought: true })] : [];
  if (text && finish !== "refusal") parts.push(JSON.stringify({ text, thoughtSignature: SIGNATURE }));
  if (task.kind === "image" && outcome !== "imageless") {
    const part = (seed: number, marks: string): Content =>
      wrap(
        '{"inlineData":{"mimeType":"image/png","data":"',
        pictureBase64(seed, task, outcome === "image_corrupt", imageBytes),
        `"},${marks}}`,
      );
    if (outcome === "thought_parts") parts.push(part(row.promptHash + 1, '"thought":true'));
    parts.push(part(row.promptHash, `"thoughtSignature":"${SIGNATURE}"`));
  }
  const { searches, tier } = extrasIn(row);
  const { cachedTokens } = cacheUseOf(row);
  const queries = searches ? JSON.stringify(Array.from({ length: searches }, (_, nth) => `query ${nth + 1}`)) : "";
  const grounding = queries && `"groundingMetadata":{"webSearchQueries":${queries}},`;
  const usage = JSON.stringify({
    promptTokenCount: inputTokens,
    cachedContentTokenCount: cachedTokens || undefined,
    candidatesTokenCount: tokens - reasoningTokens || undefined,
    totalTokenCount: inputTokens + tokens,
    promptTokensDetails: [{ modality: "TEXT", tokenCount: inputTokens }],
    candidatesTokensDetails:
      task.kind === "image" && tokens > 0 ? [{ modality: "IMAGE", tokenCount: tokens }] : undefined,
    thoughtsTokenCount: reasoningTokens || undefined,
    serviceTier: isLive && tier ? `SERVICE_TIER_${tier.toUpperCase()}` : "SERVICE_TIER_STANDARD",
  });
  const reason = outcome === "imageless" ? "NO_IMAGE" : FINISH_REASONS[finish];
  const content = parts.length > 0 ? wrap('"parts":[', commaSeparated(parts), "],") : "";
  return wrap(
    '{"candidates":[{"content":{',
    content,
    `"role":"model"},${grounding}"finishReason":"${reason}","index":0}],"usageMetadata":${usage},${identity}}`,
  );
}

/** The `response` or `error` member of a row's result. */
export function resultMember(row: Row, outcome: Outcome, id: string, imageBytes: number | undefined): Content {
  if (hasResponse(outcome)) return wrap('"response":', contentBody(row, outcome, id, imageBytes), "");
  const error =
    outcome === "cancelled"
      ? { code: 1, message: "The operation was cancelled." }
      : grpcError(rejectionOf(row, outcome));
  return `"error":${JSON.stringify(error)}`;
}
