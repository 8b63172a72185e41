import { DIGEST_WORDS, WordList } from "../../memory/digests.ts";
import { NumberColumn } from "../../memory/number-column.ts";

/** The 32-bit fields of a request's record, after its fingerprint. A stored format. */
export const Field = {
  /** An index into the plan's routes, or `SKIPPED` or `INVALID`. */
  route: 4,
  /** Where its body is: an index into the plan's parts, and a range of that blob. */
  part: 5,
  /** For an invalid request, an index into the plan's reasons. */
  offset: 6,
  length: 7,
  /** The body's length on the wire, with local images in it. */
  wireBytes: 8,
  /** The body's length less inline media. */
  textBytes: 9,
  items: 10,
  /** See `packAttachments`. */
  attachments: 11,
  /** 0 for none, in this field and the rest. */
  maxOutputTokens: 12,
  capMicroUsd: 13,
  /** In place of the cap, for a provider with a price list. See `packTraits`. */
  traits: 13,
  /** An index into the plan's schemas, plus 1. */
  schema: 14,
} as const;
export type Field = (typeof Field)[keyof typeof Field];

export const RECORD_WORDS = 15;
export const SKIPPED = 0x3fff_ffff;
export const INVALID = 0x3fff_fffe;
const MAX_TRIES = 65_536;

/** The fields that say where a request goes and where its body is. The others describe the body, and never change. */
type Pointer = (typeof Field)["route" | "part" | "offset" | "schema"];

/**
 * One record for each request. Records that
 * share a fingerprint, as the rows of a group do, are one request. Most fields are the same from
 * row to row, so each is kept in a column of its own, and a record takes about 24 bytes of memory.
 */
export class RequestTable {
  length = 0;
  readonly #fingerprints = new WordList();
  /** By field. */
  readonly #columns = Array.from({ length: RECORD_WORDS }, () => new NumberColumn());

  /** `DIGEST_WORDS` for each position. It is good until the next `append`. */
  get allFingerprints(): Uint32Array {
    return this.#fingerprints.words;
  }

  append(records: Uint32Array): void {
    this.#fingerprints.grow((records.length / RECORD_WORDS) * DIGEST_WORDS);
    const fingerprints = this.allFingerprints;
    for (let at = 0; at < records.length; at += RECORD_WORDS) this.#store(fingerprints, this.length++, records, at);
  }

  /** A skipped position has a route and an empty body. Its other fields mean nothing. */
  get(position: number, field: Field): number {
    const kept = (this.#columns[field] as NumberColumn).get(position);
    return followsLength(field) ? (kept ^ (this.#columns[Field.length] as NumberColumn).get(position)) >>> 0 : kept;
  }

  set(position: number, field: Pointer, value: number): void {
    (this.#columns[field] as NumberColumn).set(position, value);
  }

  /** One of the `DIGEST_WORDS` of a fingerprint. */
  word(position: number, word: number): number {
    return this.#fingerprints.at(position * DIGEST_WORDS + word);
  }

  isRequest(position: number): boolean {
    return this.get(position, Field.route) < INVALID;
  }

  /** A copy of `count` records, as they are stored. */
  records(first: number, count: number): Uint32Array {
    const records = new Uint32Array(count * RECORD_WORDS);
    const fingerprints = this.allFingerprints;
    for (let position = first, at = 0; at < records.length; position++) {
      for (let word = 0; word < DIGEST_WORDS; word++)
        records[at++] = fingerprints[position * DIGEST_WORDS + word] as number;
      for (let field = DIGEST_WORDS; field < RECORD_WORDS; field++) records[at++] = this.get(position, field as Field);
    }
    return records;
  }

  /** Whether a position has the fingerprint at `source` of `other`. */
  isSameAs(position: number, other: RequestTable, source: number): boolean {
    for (let word = 0; word < DIGEST_WORDS; word++)
      if (this.word(position, word) !== other.word(source, word)) return false;
    return true;
  }

  /** Gives a position the record at `source` of `from`. */
  copy(position: number, from: RequestTable, source: number): void {
    this.#store(this.allFingerprints, position, from.records(source, 1), 0);
  }

  fingerprints(positions: ArrayLike<number>): Uint32Array {
    const all = this.allFingerprints;
    const fingerprints = new Uint32Array(positions.length * DIGEST_WORDS);
    for (let slot = 0, to = 0; slot < positions.length; slot++) {
      const from = (positions[slot] as number) * DIGEST_WORDS;
      for (let word = 0; word < DIGEST_WORDS; word++) fingerprints[to++] = all[from + word] as number;
    }
    return fingerprints;
  }

  #store(fingerprints: Uint32Array, position: number, records: Uint32Array, at: number): void {
    for (let word = 0; word < DIGEST_WORDS; word++)
      fingerprints[position * DIGEST_WORDS + word] = records[at + word] as number;
    const isSkipped = records[at + Field.route] === SKIPPED;
    const length = records[at + Field.length] as number;
    for (let field = DIGEST_WORDS; field < RECORD_WORDS; field++) {
      // These zeros would break up the runs of equal values around them.
      if (isSkipped && (field === Field.part || field > Field.textBytes)) continue;
      const value = records[at + field] as number;
      (this.#columns[field] as NumberColumn).set(position, followsLength(field) ? (value ^ length) >>> 0 : value);
    }
  }
}

/** These equal the length unless the body holds media, so a column keeps only how they differ from it. */
function followsLength(field: number): boolean {
  return field === Field.wireBytes || field === Field.textBytes;
}

/** Turns the digest at `words[at]` into the fingerprint of its `repeat`th repeat, or back. */
export function toggleRepeat(words: Uint32Array, at: number, repeat: number): void {
  words[at + DIGEST_WORDS - 1] = (words[at + DIGEST_WORDS - 1] as number) ^ repeat;
}

/**
 * Turns the fingerprint at `words[at]` into that of its next try. A request is bought at most once and its
 * outcome never changes, so asking again is a new request, and no other cell or job is touched by it.
 */
export function toNextTry(words: Uint32Array, at: number): void {
  words[at + 2] = (words[at + 2] as number) + 1;
}

/** Whether two fingerprints are repeats or tries of one body. */
export function isSameBody(one: Uint32Array, at: number, other: Uint32Array, otherAt: number): boolean {
  const triesApart = ((one[at + 2] as number) - (other[otherAt + 2] as number)) | 0;
  return one[at] === other[otherAt] && one[at + 1] === other[otherAt + 1] && Math.abs(triesApart) < MAX_TRIES;
}
