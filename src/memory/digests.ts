import { hash } from "node:crypto";

export const DIGEST_WORDS = 4;

/** Writes the first 128 bits of the SHA-256 of `content` at `words[at]`, in the order of their bytes. */
export function writeDigest(words: Uint32Array, at: number, content: string): void {
  const bytes = hash("sha256", content, "binary");
  for (let word = 0, byte = 0; word < DIGEST_WORDS; word++, byte += 4) {
    words[at + word] =
      bytes.charCodeAt(byte) |
      (bytes.charCodeAt(byte + 1) << 8) |
      (bytes.charCodeAt(byte + 2) << 16) |
      (bytes.charCodeAt(byte + 3) << 24);
  }
}

/** Bytes from a database or a file need not be aligned, and are then copied. */
export function wordsOf(bytes: Uint8Array): Uint32Array {
  if (bytes.byteOffset % 4 === 0) return new Uint32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);
  const words = new Uint32Array(bytes.length / 4);
  new Uint8Array(words.buffer).set(bytes);
  return words;
}

export function bytesOf(words: Uint32Array | Float64Array): Buffer {
  return Buffer.from(words.buffer, words.byteOffset, words.byteLength);
}

/** From this size glibc always maps a block afresh, so its untouched pages cost no memory and freeing it gives all back. */
const MAPPED_WORDS = 2 ** 23;

/** A growing list of words. Once it is large it grows in large strides, and seldom copies. */
export class WordList {
  #words = new Uint32Array();
  #length = 0;

  /** Adds zeros. */
  grow(count: number): void {
    if (this.#length + count > this.#words.length) {
      const needed = this.#length + count;
      const grown = new Uint32Array(
        needed < MAPPED_WORDS / 16 ? 2 * needed : Math.min(Math.max(MAPPED_WORDS, 4 * needed), 2 ** 30),
      );
      grown.set(this.words);
      this.#words = grown;
    }
    this.#length += count;
  }

  append(more: ArrayLike<number>): void {
    this.grow(more.length);
    this.#words.set(more, this.#length - more.length);
  }

  push(word: number): void {
    this.grow(1);
    this.#words[this.#length - 1] = word;
  }

  /** Quicker than `words`, which makes a view each time. */
  at(index: number): number {
    return this.#words[index] as number;
  }

  set(index: number, word: number): void {
    this.#words[index] = word;
  }

  get length(): number {
    return this.#length;
  }

  get words(): Uint32Array {
    return this.#words.subarray(0, this.#length);
  }
}

/** Finds records by the digest that starts them, at under 12 bytes a record. */
export class DigestIndex {
  #records: Uint32Array;
  readonly #stride: number;
  /** Each holds a record's position plus 1, or 0. */
  #buckets: Uint32Array;

  constructor(records: Uint32Array, stride: number) {
    this.#records = records;
    this.#stride = stride;
    this.#buckets = new Uint32Array(this.#bucketsNeeded);
  }

  /** Makes room for the records that `records` has after the old ones. */
  grow(records: Uint32Array): void {
    const old = this.#buckets;
    this.#records = records;
    if (this.#bucketsNeeded === old.length) return;
    this.#buckets = new Uint32Array(this.#bucketsNeeded);
    for (const entry of old) if (entry) this.add(entry - 1);
  }

  get #bucketsNeeded(): number {
    return 2 ** Math.ceil(Math.log2((this.#records.length / this.#stride) * 1.4 + 2));
  }

  /** Returns the position of the first record added with the same digest, which may be this one. */
  add(position: number): number {
    const bucket = this.#bucketFor(this.#records, position * this.#stride);
    this.#buckets[bucket] ||= position + 1;
    return (this.#buckets[bucket] as number) - 1;
  }

  /** The position of the record with the digest at `words[at]`, or -1. */
  find(words: Uint32Array, at: number): number {
    return (this.#buckets[this.#bucketFor(words, at)] as number) - 1;
  }

  #bucketFor(words: Uint32Array, at: number): number {
    const records = this.#records;
    const mask = this.#buckets.length - 1;
    // Repeats of one request differ only in the last word.
    let bucket = ((words[at] as number) ^ Math.imul(words[at + 3] as number, 0x9e3779b1)) & mask;
    for (; ; bucket = (bucket + 1) & mask) {
      const entry = this.#buckets[bucket] as number;
      if (entry === 0) return bucket;
      const other = (entry - 1) * this.#stride;
      if (
        records[other] === words[at] &&
        records[other + 1] === words[at + 1] &&
        records[other + 2] === words[at + 2] &&
        records[other + 3] === words[at + 3]
      ) {
        return bucket;
      }
    }
  }
}
