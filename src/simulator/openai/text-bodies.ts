import { type Output, outputOf, THOUGHT } from "../answers/output.ts";
import { type Extras, NO_EXTRAS } from "../batches/extras.ts";
import { cacheUseOf, extrasIn, type Outcome, type Row } from "../batches/row.ts";
import { quote } from "./ascii-json.ts";

type TextWriter = (row: Row, outcome: Outcome, id: string) => string;

const TOKEN_DETAILS = '{"image_tokens": 0, "text_tokens": 0}';
const RESPONSE_SETTINGS = [
  '"parallel_tool_calls": true, "presence_penalty": 0.0, "previous_response_id": null, "prompt_cache_key": null',
  '"prompt_cache_retention": "24h", "reasoning": {"context": "current_turn", "effort": "low", "mode": "standard", "summary": null}',
  '"safety_identifier": null, "store": true, "temperature": 1.0',
  '"text": {"format": {"type": "text"}, "verbosity": "medium"}, "tool_choice": "auto"',
  '"tools": [], "top_logprobs": 0, "top_p": 1.0, "truncation": "disabled", "user": null, "metadata": {}',
  `"tool_usage": {"image_gen": {"input_tokens": 0, "input_tokens_details": ${TOKEN_DETAILS}, "output_tokens": 0`,
  `"output_tokens_details": ${TOKEN_DETAILS}, "total_tokens": 0}`,
].join(", ");

const SEARCH_CALL = '{"id": "ws_1", "type": "web_search_call", "status": "completed", "action": {"type": "search"}}, ';
const TEXT_PART = '"content": [{"type": "output_text", "annotations": [], "logprobs": [], "text": ';
const MESSAGE_HEADS = {
  stop: `", "type": "message", "status": "completed", ${TEXT_PART}`,
  length: `", "type": "message", "status": "incomplete", ${TEXT_PART}`,
  refusal: '", "type": "message", "status": "completed", "content": [{"type": "refusal", "refusal": ',
};

export function responseWriter(model: string, seconds: number, isLive: boolean): TextWriter {
  const head = (status: string, details: string): string =>
    [
      `", "object": "response", "created_at": ${seconds}, "status": "${status}", "background": false`,
      `"billing": {"payer": "developer"}, "completed_at": ${seconds}, "error": null, "frequency_penalty": 0.0`,
      `"incomplete_details": ${details}, "instructions": null, "max_output_tokens": null, "max_tool_calls": null`,
      `"model": ${model}, "moderation": null, "output": [`,
    ].join(", ");
  const [whole, cut] = [head("completed", "null"), head("incomplete", '{"reason": "max_output_tokens"}')];
  const tails = new Map<number, string>();
  // A line costs by the number of pieces joined to make it, so what follows the text is made once per token count.
  const tailOf = (row: Row, { tokens, reasoningTokens }: Output, extras: Extras): string => {
    const { inputTokens } = row;
    // `tokens` determines `reasoningTokens`. Cantor's pairing makes one small number of the other two counts.
    const key = ((inputTokens + tokens) * (inputTokens + tokens + 1)) / 2 + tokens;
    let tail = extras === NO_EXTRAS ? tails.get(key) : undefined;
    if (tail === undefined) {
      tail = [
        `], ${RESPONSE_SETTINGS}, "web_search": {"num_requests": ${extras.searches}}}, "service_tier": "${tierOf(extras, isLive)}"`,
        `"usage": {"input_tokens": ${inputTokens}`,
        `"input_tokens_details": {${cacheFields(row)}}, "output_tokens": ${tokens}`,
        `"output_tokens_details": {"reasoning_tokens": ${reasoningTokens}}, "total_tokens": ${inputTokens + tokens}}}`,
      ].join(", ");
      if (extras === NO_EXTRAS) tails.set(key, tail);
    }
    return tail;
  };
  return (row, outcome, id) => {
    const output = outputOf(row, outcome);
    const extras = extrasIn(row);
    const searches = SEARCH_CALL.repeat(extras.searches);
    return `{"id": "resp_${id}${output.finish === "length" ? cut : whole}${searches}${outputItems(output, outcome, id)}${tailOf(row, output, extras)}`;
  };
}

function cacheFields(row: Row): string {
  const { cachedTokens, writtenTokens } = cacheUseOf(row);
  return `"cache_write_tokens": ${writtenTokens}, "cached_tokens": ${cachedTokens}`;
}

function tierOf({ tier }: Extras, isLive: boolean): string {
  return (isLive && tier) || "default";
}

function outputItems({ text, finish }: Output, outcome: Outcome, id: string): string {
  const onlyReasoned = finish === "length" && text === "";
  const message = `{"id": "msg_${id}${MESSAGE_HEADS[finish]}${quote(text)}}], "phase": "final_answer", "role": "assistant"}`;
  if (outcome === "message_repeated") return `${message}, ${message}`;
  if (!onlyReasoned && outcome !== "thought_parts") return message;
  const reasoning = `{"id": "rs_${id}", "type": "reasoning", "summary": [{"type": "summary_text", "text": "${THOUGHT}"}]}`;
  return onlyReasoned ? reasoning : `${reasoning}, ${message}`;
}

export function completionWriter(model: string, seconds: number, isChat: boolean, isLive: boolean): TextWriter {
  const head = `", "object": "${isChat ? "chat.completion" : "text_completion"}", "created": ${seconds}, "model": ${model}`;
  return (row, outcome, id) => {
    const { text, finish, tokens, reasoningTokens } = outputOf(row, outcome);
    const said = finish === "refusal" ? `null, "refusal": ${quote(text)}` : `${quote(text)}, "refusal": null`;
    const answer = isChat
      ? `"message": {"role": "assistant", "content": ${said}, "annotations": []}`
      : `"text": ${quote(text)}`;
    return `{"id": "chatcmpl-${id}${head}, "choices": [{"index": 0, ${answer}, "logprobs": null, "finish_reason": "${finish === "length" ? finish : "stop"}"}], "usage": {"prompt_tokens": ${row.inputTokens}, "completion_tokens": ${tokens}, "total_tokens": ${row.inputTokens + tokens}, "prompt_tokens_details": {${cacheFields(row)}, "audio_tokens": 0}, "completion_tokens_details": {"reasoning_tokens": ${reasoningTokens}, "audio_tokens": 0, "accepted_prediction_tokens": 0, "rejected_prediction_tokens": 0}}, "service_tier": "${tierOf(extrasIn(row), isLive)}", "system_fingerprint": null}`;
  };
}
