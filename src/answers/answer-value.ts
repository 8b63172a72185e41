import type { MediaFile } from "../media/media-file.ts";

/** What the provider gave for one request. */
export interface AnswerValue {
  /** Kept even if the provider says that it is cut off or refused. */
  text?: string;
  /** For text that stopped at the output cap: the tokens that had been made, reasoning included. */
  cutAtTokens?: number;
  /** The text is tool calls, which no schema of the answer describes. */
  isToolCall?: boolean;
  media?: MediaFile[];
  /** For each of `media`, the URL that it came from, or "". Only used to take the URL out of the raw line. */
  urls?: string[];
  runId?: string;
  /** `code: message` */
  error?: string;
  /** The raw line holds a provider's URL that was never saved. */
  hidesLine?: true;
}

/** A stored format: "T" and the text for a value that is only text, else JSON. */
export function encodeValue(value: AnswerValue): string {
  const isPlain =
    !value.isToolCall && value.media === undefined && value.runId === undefined && value.error === undefined;
  return isPlain ? `T${value.text ?? ""}` : JSON.stringify(value);
}

/** A value may also be a part of a short line: a zero byte, and then the text as the line's JSON spells it. */
export function decodeValue(bytes: Buffer, start: number, end: number): AnswerValue {
  if (start === end) return {};
  if (bytes[start] === 0x54) return { text: bytes.toString("utf8", start + 1, end) };
  if (bytes[start] === 0) return { text: JSON.parse(`"${bytes.toString("utf8", start + 1, end)}"`).toWellFormed() };
  return JSON.parse(bytes.toString("utf8", start, end));
}
