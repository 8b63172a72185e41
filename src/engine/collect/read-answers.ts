import { encodeValue } from "../../answers/answer-value.ts";
import { isIrregular } from "../../answers/judge.ts";
import { ShortLineWriter } from "../../answers/short-lines.ts";
import { feesMicroUsd, usageCostMicroUsd } from "../../cost/prices.ts";
import { RepeatParser } from "../../json/repeat-parser.ts";
import type { Price } from "../../ledger/batches/batch.ts";
import { MEDIA_REFERENCE, type MediaFile } from "../../media/media-file.ts";
import type { Lane } from "../../providers/adapter.ts";
import { adapterFor } from "../../providers/adapter-for.ts";
import type { Answer } from "../../providers/answer.ts";
import { slotOf } from "../../providers/request-id.ts";
import { asBuffer } from "../../threads/buffer-pool.ts";
import { ByteSpool } from "../../threads/byte-spool.ts";
import type { ChunkTask } from "../../threads/map-chunks.ts";
import { type CutMedia, cutMedia, withoutBase64 } from "./cut-media.ts";
import type { LineChunk } from "./line-chunks.ts";

interface AnswersSetup {
  lane: Lane;
  token: string;
  price: Price | undefined;
  live: boolean;
  requests: number;
}

/** The numbers kept of each line. The cost is -1 for a line that reports no usage, and NaN when the price is unknown. */
export const Line = {
  slot: 0,
  start: 1,
  length: 2,
  valueLength: 3,
  costMicroUsd: 4,
  inputTokens: 5,
  outputTokens: 6,
  cachedTokens: 7,
  cacheWriteTokens: 8,
  /** The part of the cost that is for tools. */
  feesMicroUsd: 9,
  /** Where in the lines its value starts, or -1 for one that is stored apart. */
  valueStart: 10,
} as const;
export const LINE_NUMBERS = 11;

/** An answer that is more than plain text. Its media is cut out already, or still at a URL. */
export type FullAnswer = Pick<Answer, "outcome" | "code" | "message" | "text" | "isToolCall" | "runId"> & {
  media?: (MediaFile | string)[];
  cutAtTokens?: number;
};

/** Its bytes may be in the chunk's own buffers. */
export interface ReadAnswers {
  /** The chunk's lines as they are stored: less their media, and short where they can be. */
  lines: Uint8Array;
  media: CutMedia[];
  /** `LINE_NUMBERS` for each line that names a request of the batch. */
  numbers: Float64Array;
  /** One after another, the stored values of those that are plain text and done. */
  values: Uint8Array;
  /** The others, by their place among those lines. */
  fullAnswers: Map<number, FullAnswer>;
  /** Where in `lines` those are that are not JSON, or name no request of the batch. */
  strays: [start: number, end: number][];
  /** The chunk ends in half a line. */
  isCut: boolean;
}

const NEWLINE = 0x0a;
/** Searching for media costs as much as reading a line of text, so it is done unprompted only when a line is this long. */
const LONG_LINE_BYTES = 64 * 1024;
const HEAVY_LINE_BYTES = 2048;

/** A shorter answer is stored a second time, in slot order, where an export finds it sooner. */
const LONG_ANSWER_CHARACTERS = 500;

const parser = new RepeatParser();

export const readAnswersTask: ChunkTask<AnswersSetup, LineChunk, ReadAnswers> = {
  name: "answers",
  start: (setup) => {
    const reader = new AnswerReader(setup);
    return (chunk) => reader.read(chunk);
  },
  // An image or a long answer is. Short lines cost more to hand over, and to compile the code for twice, than is saved.
  isHeavy: ({ lines }) => !asBuffer(lines).subarray(0, HEAVY_LINE_BYTES).includes(NEWLINE),
};

class AnswerReader {
  readonly #setup: AnswersSetup;

  #expectsMedia = false;

  constructor(setup: AnswersSetup) {
    this.#setup = setup;
  }

  read(chunk: LineChunk): ReadAnswers {
    const { lane, token, price, live, requests } = this.#setup;
    const adapter = adapterFor(lane.provider);
    const [spool, stored] = [new ByteSpool(chunk.buffer), new ByteSpool(chunk.lineBuffer)];
    const shortLines = new ShortLineWriter(stored);
    const { lines: whole, media } = cutMedia(asBuffer(chunk.lines), this.#expectsMedia ? adapter.mediaKeys : [], spool);
    const lines = withoutBase64(whole, adapter.unkeptKey);
    const files = new Map(media.map(({ file }) => [MEDIA_REFERENCE + file.name, file]));
    const valuesStart = spool.length;
    const numbers: number[] = [];
    const fullAnswers = new Map<number, FullAnswer>();
    const strays: ReadAnswers["strays"] = [];
    let isCut = false;
    for (let start = 0, end = 0; start < lines.length; start = end + 1) {
      end = lines.indexOf(NEWLINE, start);
      if (end < 0) end = lines.length;
      if (!this.#expectsMedia && end - start > LONG_LINE_BYTES) return this.#readForMedia(chunk);
      const text = lines.toString("utf8", start, end);
      const json = adapter.beforeParsing?.(text, lane) ?? text;
      const line = parseLine(json);
      const answer = line === undefined ? undefined : adapter.interpret(line, lane);
      const slot = answer && slotOf(answer.id, token, requests);
      if (!answer || slot === undefined) {
        if (text.trim() === "") continue;
        strays.push([stored.append(lines.subarray(start, end + 1)), stored.length]);
        isCut = line === undefined && end === lines.length;
        continue;
      }
      if (!this.#expectsMedia && answer.media?.some((item) => "data" in item)) return this.#readForMedia(chunk);
      const fullAnswer = unlessPlain(answer, files);
      if (fullAnswer) fullAnswers.set(numbers.length / LINE_NUMBERS, fullAnswer);

      const { usage } = answer;
      const cost = answer.costMicroUsd ?? (usage ? (price ? usageCostMicroUsd(price, usage, live) : Number.NaN) : -1);
      const fees = price && usage?.tools ? feesMicroUsd(price, usage.tools) : 0;
      // The key is yet to be taken out of an error's line, so only a plain answer is made short.
      const fit = fullAnswer || json !== text ? undefined : parser.fit;
      const isLong = (answer.text?.length ?? 0) >= LONG_ANSWER_CHARACTERS;
      const short = fit && shortLines.write(fit.fixed, fit.own, isLong ? fit.values.indexOf(answer.text) : -1);
      const at = short?.start ?? stored.append(lines.subarray(start, end));
      const [valueStart, valueLength] = short?.marked ?? [
        -1,
        fullAnswer ? 0 : spool.write(encodeValue({ text: answer.text })),
      ];
      numbers.push(slot, at, stored.length - at, valueLength, cost, usage?.inputTokens ?? 0, usage?.outputTokens ?? 0);
      numbers.push(usage?.cachedInputTokens ?? 0, usage?.cacheWriteTokens ?? 0, fees, valueStart);
    }
    return {
      lines: stored.since(),
      media,
      numbers: new Float64Array(numbers),
      values: spool.since(valuesStart),
      fullAnswers,
      strays,

      isCut,
    };
  }

  #readForMedia(chunk: LineChunk): ReadAnswers {
    this.#expectsMedia = true;
    return this.read(chunk);
  }
}

/** Nothing for a done answer of regular text alone. One whose images are no images has failed, whatever is said of it. */
function unlessPlain(answer: Answer, files: Map<string, MediaFile>): FullAnswer | undefined {
  const { outcome, code, message, text, isToolCall, runId } = answer;
  const media = answer.media?.map((item) => ("url" in item ? item.url : files.get(item.data)));
  const saved = media?.length ? media.filter((item) => item !== undefined) : undefined;
  if (outcome === "done" && !saved && !isToolCall && runId === undefined && !isIrregular(text)) return undefined;
  const cutAtTokens = code === "truncated" && text ? answer.usage?.outputTokens : undefined;
  const full = { outcome, code, message, text, isToolCall, runId, cutAtTokens, media: saved };
  if (outcome !== "done" || !saved || saved.length === media?.length) return full;
  return { ...full, outcome: "failed", code: "no_image", message: "What came back is not a whole image." };
}

function parseLine(text: string): unknown {
  try {
    return parser.parse(text);
  } catch {
    return undefined;
  }
}
