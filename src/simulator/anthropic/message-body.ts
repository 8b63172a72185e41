import { outputOf, THOUGHT } from "../answers/output.ts";
import { cacheUseOf, extrasIn, isBilled, type Outcome, type Row } from "../batches/row.ts";
import { rejectionOf } from "../batches/row-rejection.ts";
import { refuse } from "./errors.ts";

const STOP_REASONS = { stop: "end_turn", length: "max_tokens", refusal: "refusal" };

export function messageBody(row: Row, outcome: Outcome, id: string, tier: "batch" | "standard"): string {
  const { text, finish, tokens, reasoningTokens } = outputOf(row, outcome);
  const thinking = outcome === "thought_parts" ? [{ type: "thinking", thinking: THOUGHT, signature: id }] : [];
  const { searches, prefix } = extrasIn(row);
  const { cachedTokens, writtenTokens } = cacheUseOf(row);
  const written = (ttl: string): number => (prefix?.ttl === ttl ? writtenTokens : 0);
  return JSON.stringify({
    model: row.task.model,
    id: `msg_${id}`,
    type: "message",
    role: "assistant",
    content: finish === "refusal" || text === "" ? thinking : [...thinking, { type: "text", text }],
    stop_reason: outcome === "context_exceeded" ? "model_context_window_exceeded" : STOP_REASONS[finish],
    stop_sequence: null,
    stop_details: null,
    usage: {
      input_tokens: row.inputTokens - cachedTokens - writtenTokens,
      cache_creation_input_tokens: writtenTokens,
      cache_read_input_tokens: cachedTokens,
      cache_creation: { ephemeral_5m_input_tokens: written("5m"), ephemeral_1h_input_tokens: written("1h") },
      server_tool_use: searches ? { web_search_requests: searches, web_fetch_requests: 0 } : undefined,
      output_tokens: tokens,
      output_tokens_details: { thinking_tokens: reasoningTokens },
      service_tier: tier,
      inference_geo: "global",
    },
  });
}

export function resultLine(row: Row, outcome: Outcome, id: string): string {
  return `{"custom_id":"${row.id}","result":${resultOf(row, outcome, id)}}\n`;
}

function resultOf(row: Row, outcome: Outcome, id: string): string {
  if (isBilled(outcome)) return `{"type":"succeeded","message":${messageBody(row, outcome, id, "batch")}}`;
  if (outcome === "cancelled") return '{"type":"canceled"}';
  if (outcome === "expired") return '{"type":"expired"}';
  return `{"type":"errored","error":${refuse(rejectionOf(row, outcome)).body}}`;
}
