import type { BlobRanges } from "../blobs/blob-ranges.ts";
import type { Blobs, BlobWriter } from "../blobs/blobs.ts";
import { summedName } from "../blobs/checksums.ts";
import { DamagedBlob } from "../blobs/damaged-blob.ts";
import { bytesOf } from "../memory/digests.ts";
import { collectBuffers } from "../threads/buffer-pool.ts";
import { ByteSpool } from "../threads/byte-spool.ts";
import { type AnswerValue, decodeValue } from "./answer-value.ts";
import { ShortLineReader } from "./short-lines.ts";

/**
 * The answers of one batch are one blob, and a stored format: the raw lines (see `short-lines.ts`),
 * runs of compact values in slot order, and an index. The index is the blob's tail, and has four
 * 64-bit floats a slot: the offset and length of its value, then of its raw line.
 */
const INDEX_NUMBERS = 4;
const VALUE = 0;
const RAW = 2;
const ENTRY_BYTES = INDEX_NUMBERS * 8;

/** Values wait until there is this much of them, so that an export finds them in order and reads forwards. */
const RUN_BYTES = 4_000_000;

/**
 * Names a blob of answers together with where its index starts. A negative offset counts from the end, so it holds
 * for a blob that has been fetched again. Format 1 counted from the start.
 */
function reference(key: string, indexOffset: number): string {
  return `${key}@${indexOffset}`;
}

export function answersKey(answers: string): string {
  return answers.slice(0, answers.lastIndexOf("@"));
}

/** What the keys of all the collections of one batch have in common. */
export function batchOfKey(key: string): string {
  return key.slice(0, key.lastIndexOf("-"));
}

/** Where the answer of one slot is in its blob. */
export class StoredAnswer {
  readonly slot: number;
  valueOffset = 0;
  valueLength = 0;
  rawOffset = 0;
  rawLength = 0;

  constructor(slot: number) {
    this.slot = slot;
  }
}

/** Fills in where each of `wanted` is. Only their own entries of the index are read, so no index is kept in memory. */
export async function locateAnswers(ranges: BlobRanges, answers: string, wanted: StoredAnswer[]): Promise<void> {
  const offset = Number(answers.slice(answers.lastIndexOf("@") + 1));
  const indexOffset = offset < 0 ? (await ranges.bytesOf(answersKey(answers))) + offset : offset;
  return ranges.readEach(
    answersKey(answers),
    wanted.length,
    (range) => indexOffset + (wanted[range] as StoredAnswer).slot * ENTRY_BYTES,
    () => ENTRY_BYTES,
    (range, bytes, start) => {
      const answer = wanted[range] as StoredAnswer;
      answer.valueOffset = bytes.readDoubleLE(start + VALUE * 8);
      answer.valueLength = bytes.readDoubleLE(start + VALUE * 8 + 8);
      answer.rawOffset = bytes.readDoubleLE(start + RAW * 8);
      answer.rawLength = bytes.readDoubleLE(start + RAW * 8 + 8);
    },
  );
}

/** Reads the values of answers that have been located. */
export function readValues<Answer extends StoredAnswer>(
  ranges: BlobRanges,
  answers: string,
  wanted: Answer[],
  take: (answer: Answer, value: AnswerValue) => void,
): Promise<void> {
  return ranges.readEach(
    answersKey(answers),
    wanted.length,
    (range) => (wanted[range] as Answer).valueOffset,
    (range) => (wanted[range] as Answer).valueLength,
    (range, bytes, start, end) => take(wanted[range] as Answer, decoded(answers, bytes, start, end)),
  );
}

/** Without checksums, as in format 1, damage shows only as a value that cannot be read. */
function decoded(answers: string, bytes: Buffer, start: number, end: number): AnswerValue {
  try {
    return decodeValue(bytes, start, end);
  } catch {
    throw new DamagedBlob(answersKey(answers));
  }
}

/** `locateAnswers`, then `readValues`. */
export async function readAnswers<Answer extends StoredAnswer>(
  ranges: BlobRanges,
  answers: string,
  wanted: Answer[],
  take: (answer: Answer, value: AnswerValue) => void,
): Promise<void> {
  await locateAnswers(ranges, answers, wanted);
  await readValues(ranges, answers, wanted, take);
}

/** The raw line of each of the located answers, or "" for one that has none. */
export async function readLines(ranges: BlobRanges, answers: string, wanted: StoredAnswer[]): Promise<string[]> {
  const lines: string[] = [];
  await ranges.readEach(
    answersKey(answers),
    wanted.length,
    (range) => (wanted[range] as StoredAnswer).rawOffset,
    (range) => (wanted[range] as StoredAnswer).rawLength,
    (_range, bytes, start, end) => lines.push(bytes.toString("utf8", start, end)),
  );
  const reader = new ShortLineReader(ranges, answersKey(answers));
  for (const [at, { rawOffset }] of wanted.entries()) lines[at] = await reader.whole(lines[at] as string, rawOffset);
  return lines;
}

export class AnswerFileWriter {
  readonly #key: string;
  readonly #blob: BlobWriter;
  readonly #index: Float64Array;
  /** Values in the order that they came, until the next run. */
  readonly #waiting: ByteSpool;
  /** For each slot whose value waits, where in `#waiting` it starts, plus 1. */
  readonly #waitingAt: Uint32Array;
  #bytes = 0;
  #writing = Promise.resolve();

  static async create(blobs: Blobs, name: string, slots: number): Promise<AnswerFileWriter> {
    const key = summedName(name);
    return new AnswerFileWriter(key, await blobs.create(key), slots);
  }

  private constructor(key: string, blob: BlobWriter, slots: number) {
    this.#key = key;
    this.#blob = blob;
    this.#index = new Float64Array(slots * INDEX_NUMBERS);
    this.#waitingAt = new Uint32Array(slots);
    this.#waiting = new ByteSpool(Buffer.allocUnsafeSlow(Math.min(RUN_BYTES * 1.2, slots * 200)));
  }

  /** Takes a copy of one or more values, and returns where they start, for `set`. */
  addValues(values: Uint8Array): number {
    return this.#waiting.append(values);
  }

  /** `rawStart` counts from the start of the lines that `writeLines` is given next. */
  set(slot: number, valueStart: number, valueLength: number, rawStart: number, rawLength: number): void {
    this.#waitingAt[slot] = valueStart + 1;
    this.#index[slot * INDEX_NUMBERS + VALUE + 1] = valueLength;
    this.#index[slot * INDEX_NUMBERS + RAW] = this.#bytes + rawStart;
    this.#index[slot * INDEX_NUMBERS + RAW + 1] = rawLength;
  }

  /** `set`, for a value that is a part of its line. Both starts count as `rawStart` does there. */
  setWithinLine(slot: number, valueStart: number, valueLength: number, rawStart: number, rawLength: number): void {
    this.set(slot, -1, valueLength, rawStart, rawLength);
    this.#index[slot * INDEX_NUMBERS + VALUE] = this.#bytes + valueStart;
  }

  /** The caller may start the next write before this one is done. */
  writeLines(lines: Uint8Array): Promise<void> {
    this.#bytes += lines.length;
    return this.#waiting.length > RUN_BYTES ? this.#write([lines, this.#takeRun()]) : this.#write([lines]);
  }

  /** Makes the blob durable, and returns what the manifest keeps of it. */
  async finish(): Promise<string> {
    await this.#write([this.#takeRun(), bytesOf(this.#index)]);
    if (this.#bytes > RUN_BYTES) collectBuffers();
    await this.#blob.finish();
    return reference(this.#key, -this.#index.byteLength);
  }

  discard(): Promise<void> {
    return this.#blob.discard();
  }

  #write(parts: Uint8Array[]): Promise<void> {
    this.#writing = this.#writing.then(() => this.#blob.write(parts));
    return this.#writing;
  }

  #takeRun(): Buffer {
    const waiting = this.#waiting.since();
    const run = Buffer.allocUnsafe(waiting.length);
    let filled = 0;
    for (let slot = 0; slot < this.#waitingAt.length; slot++) {
      const start = (this.#waitingAt[slot] as number) - 1;
      if (start < 0) continue;
      this.#index[slot * INDEX_NUMBERS + VALUE] = this.#bytes + filled;
      filled += waiting.copy(run, filled, start, start + (this.#index[slot * INDEX_NUMBERS + VALUE + 1] as number));
    }
    this.#waitingAt.fill(0);
    this.#waiting.length = 0;
    this.#bytes += filled;
    return run.subarray(0, filled);
  }
}
