import type { Answer, Outcome } from "../answer.ts";

/** What a result means, apart from whose it is and what it cost. */
export type Verdict = Pick<Answer, "outcome" | "code" | "message" | "text" | "isToolCall" | "media">;

const MAX_MESSAGE_LENGTH = 500;

export const EXPIRED = notDone("unrun", "expired", "The batch expired before this request ran.");
export const CANCELLED = notDone("cancelled", "cancelled", "The batch was cancelled before this request ran.");
export const EMPTY = notDone("failed", "empty", "The model gave an empty answer.");
export const NO_IMAGE = notDone("failed", "no_image", "The model gave no image.");
/** It may have been billed, so it does not go again unasked. */
export const UNREADABLE = notDone("failed", "unknown_reply", "The result has a shape that rowmill does not know.");

/** A provider's message on one line, and short enough for a cell. */
export function oneLine(message: string): string {
  const line = message.replace(/\s+/g, " ").trim();
  return line.length > MAX_MESSAGE_LENGTH ? `${line.slice(0, MAX_MESSAGE_LENGTH).toWellFormed()}…` : line;
}

/** Someone else's message, so that a sentence of ours can follow it. */
export function withFullStop(message: string): string {
  return /[.!?…]$/.test(message) ? message : `${message}.`;
}

export function notDone(outcome: Outcome, code: string, message: string): Verdict {
  return { outcome, code, message: oneLine(message) };
}

export function textVerdict(text: string): Verdict {
  return text.trim() === "" ? EMPTY : { outcome: "done", text };
}

export function toolCalls(calls: readonly unknown[]): Verdict {
  return calls.length === 0 ? EMPTY : { outcome: "done", text: JSON.stringify(calls), isToolCall: true };
}

/** `text` is what there was by then. */
export function truncated(text?: string): Verdict {
  const message = "The answer was cut off at the output cap. Raise max_output_tokens and retry.";
  return { ...notDone("failed", "truncated", message), text: text || undefined };
}

export function refused(reason: string): Verdict {
  return notDone("failed", "refused", reason);
}

/** Only known-good reasons pass: text that stopped for any other may be half an answer. */
export function stoppedEarly(reason: unknown): Verdict {
  return notDone("failed", "truncated", `The model stopped before it had finished (${reason ?? "no reason given"}).`);
}

/** For an error whose code says nothing that we know. Status 0 means that the request got no reply. */
export function statusVerdict(status: number, code: string | undefined, message: string): Verdict {
  if (status === 401) return notDone("blocked", "bad_key", message);
  if (status === 402) return notDone("blocked", "out_of_credit", message);
  if (status === 429) return notDone("unrun", "rate_limited", message);
  const isOwnFault = status >= 400 && status < 500 && status !== 408;
  return isOwnFault
    ? notDone("failed", code ?? "invalid_request", message)
    : notDone("again", code ?? "provider_error", message);
}

/** An image host that was slow, which providers report as the request's own fault. */
export function isFetchTimeout(message: string): boolean {
  const words = message.slice(0, 300).replace(/https?:\S+/g, "");
  return /(timeout|timed out).*(download|fetch)|(download|fetch).*(timeout|timed out)/i.test(words);
}

export function answerOf(id: string, verdict: Verdict, usage?: Answer["usage"]): Answer {
  const { outcome, code, message, text, isToolCall, media } = verdict;
  return { id, outcome, code, message, text, isToolCall, media, usage };
}
