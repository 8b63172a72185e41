import { type Outcome, type Row, tokensIn } from "../batches/row.ts";
import { isObject } from "../http/fields.ts";
import { answerOf, cutText } from "./answer-for.ts";
import { withFlaw } from "./flaws.ts";
import { schemaAnswerOf } from "./schema-answer.ts";

/** What the model made of a billed row, before a provider puts it in its own shape. */
export interface Output {
  text: string;
  finish: "stop" | "length" | "refusal";
  /** All output tokens, reasoning included. */
  tokens: number;
  reasoningTokens: number;
}

/** Every text answer reasons first. With this many tokens, a cap of 16 cuts even the shortest answer. */
const REASONING_TOKENS = 12;
const LONG_REASONING_TOKENS = 12_000;

export const THOUGHT = "Let me think about what is being asked.";

export function outputOf(row: Row, outcome: Outcome): Output {
  const { task } = row;
  if (task.kind !== "text") {
    const tokens = task.kind === "image" && outcome !== "imageless" ? task.tokensEach * task.count : 0;
    return { text: "", finish: "stop", tokens, reasoningTokens: 0 };
  }
  let text = wholeText(row, task.schemaJson, outcome);
  let finish: Output["finish"] = outcome === "refused" ? "refusal" : "stop";
  // A cap of one token is how a label is asked of a model that does not reason.
  const wanted = outcome === "long_reasoning" ? LONG_REASONING_TOKENS : REASONING_TOKENS;
  const reasoningTokens = task.maxTokens === 1 ? 0 : Math.min(wanted, task.maxTokens);
  let room = (task.maxTokens - reasoningTokens) * 4;
  if (outcome === "truncated" || outcome === "context_exceeded") room = Math.min(room, text.length >> 1);
  if (outcome === "reasoning_only") room = 0;
  if (text.length > room) {
    text = cutText(text, room);
    finish = "length";
  }
  return { text, finish, tokens: reasoningTokens + tokensIn(text.length), reasoningTokens };
}

function wholeText(row: Row, schemaJson: string | undefined, outcome: Outcome): string {
  if (outcome === "refused") return "I'm sorry, I can't help with that.";
  if (outcome === "empty") return "";
  const sound =
    schemaJson === undefined
      ? answerOf(row.prompt, row.promptHash, row.purchase)
      : structuredOutput(row, schemaJson, outcome);
  const answer = row.flaw ? withFlaw(sound, row.flaw) : sound;
  const text = schemaJson === undefined ? String(answer) : JSON.stringify(answer);
  if (outcome === "think_tags") return `<think>\n${THOUGHT}\n</think>\n\n${text}`;
  if (outcome === "code_fence") return `\`\`\`json\n${text}\n\`\`\``;
  if (outcome !== "nul_in_text") return text;
  return text.replace("Reply", schemaJson === undefined ? "R\0e9ply" : "R\\u0000e9ply");
}

let lastSchema = { json: "{}", parsed: {} as unknown };

export function structuredOutput(row: Row, schemaJson: string, outcome: Outcome, mediaFile?: unknown): unknown {
  if (lastSchema.json !== schemaJson) lastSchema = { json: schemaJson, parsed: JSON.parse(schemaJson) };
  const value = schemaAnswerOf(row.prompt, row.promptHash, lastSchema.parsed, mediaFile);
  // A judge says yes unless a fault has it say no.
  if (isObject(value) && Object.keys(value).sort().join() === "passes,reason")
    value.passes = outcome !== "judge_objects";
  if (outcome !== "schema_broken" && outcome !== "schema_all_null" && outcome !== "off_list") return value;
  const spoil = (field: unknown): unknown => {
    if (outcome === "off_list") return answerOf(row.prompt, row.promptHash);
    return outcome === "schema_all_null" ? null : isObject(field) ? 0 : { field };
  };
  return isObject(value) ? Object.fromEntries(Object.keys(value).map((key) => [key, spoil(value[key])])) : spoil(value);
}
