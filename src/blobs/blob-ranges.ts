import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import type { Blobs } from "./blobs.ts";
import { BLOCK_BYTES, checkBlocks, contentBytes, isSummed, SUM_BYTES } from "./checksums.ts";
import { DamagedBlob, explainReadError } from "./damaged-blob.ts";

interface OpenBlob {
  key: string;
  descriptor: number;
  /** Of its content. */
  bytes: number;
  /** By block, whether it has passed its checksum. Absent for a blob that has none. */
  checked?: Uint8Array;
}

const MAX_OPEN_FILES = 64;
/** Reading this much that is not wanted costs less than another call. */
const GAP_BYTES = 4096;
const SPAN_BYTES = 4 * 1024 * 1024;

/**
 * Reads parts of blobs, and throws `DamagedBlob` for a part that is not as it was stored. The reads block, since from
 * the page cache that is many times quicker than a thread's turn.
 */
export class BlobRanges {
  readonly #blobs: Blobs;
  readonly #files = new Map<string, OpenBlob>();
  /** So that a bucket is not asked once for each row. */
  readonly #missing = new Set<string>();
  /** It outlasts `close`. The answers of a sorted file lie all over their blobs, and each block would be checked for each of them. */
  readonly #checked = new Map<string, Uint8Array>();
  #buffer = Buffer.alloc(0);

  constructor(blobs: Blobs) {
    this.#blobs = blobs;
  }

  /** The bytes that `take` is given, here and in `readEach`, are overwritten once it returns. */
  async read<T>(key: string, offset: number, length: number, take: (bytes: Buffer) => T): Promise<T> {
    return take(this.#fill(await this.#open(key), offset, length));
  }

  /** Calls `take` for each of `count` ranges, in order. Ranges that follow each other closely are read as one. */
  async readEach(
    key: string,
    count: number,
    offsetOf: (range: number) => number,
    lengthOf: (range: number) => number,
    take: (range: number, bytes: Buffer, start: number, end: number) => void,
  ): Promise<void> {
    const file = await this.#open(key);
    for (let first = 0, next = 0; first < count; first = next) {
      const start = offsetOf(first);
      let end = start + lengthOf(first);
      for (next = first + 1; next < count && end - start < SPAN_BYTES; next++) {
        const offset = offsetOf(next);
        if (offset < start || offset > end + GAP_BYTES) break;
        end = Math.max(end, offset + lengthOf(next));
      }
      const span = this.#fill(file, start, end - start);
      for (let range = first; range < next; range++) {
        take(range, span, offsetOf(range) - start, offsetOf(range) - start + lengthOf(range));
      }
    }
  }

  /** The length of a blob's content. */
  async bytesOf(key: string): Promise<number> {
    return (await this.#open(key)).bytes;
  }

  close(): void {
    for (const { descriptor } of this.#files.values()) closeSync(descriptor);
    this.#files.clear();
  }

  async #open(key: string): Promise<OpenBlob> {
    const known = this.#files.get(key);
    if (known) return known;
    if (this.#missing.has(key)) throw new DamagedBlob(key);
    try {
      const path = await this.#blobs.path(key);
      // Another read may have opened it meanwhile.
      const opened = this.#files.get(key);
      if (opened) return opened;
      if (this.#files.size >= MAX_OPEN_FILES) this.close();
      const descriptor = openSync(path, "r");
      const { size } = fstatSync(descriptor);
      const file: OpenBlob = { key, descriptor, bytes: isSummed(key) ? 0 : size };
      this.#files.set(key, file);
      if (!isSummed(key)) return file;

      file.bytes = contentBytes(key, size);
      file.checked = this.#checked.get(key) ?? new Uint8Array(Math.ceil(file.bytes / BLOCK_BYTES));
      this.#checked.set(key, file.checked);
      return file;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "ENOENT") this.#missing.add(key);
      explainReadError(key, error);
    }
  }

  /** A range is read with the rest of the blocks that it touches and with their checksums, unless all have been checked. */
  #fill(file: OpenBlob, offset: number, length: number): Buffer {
    const isWithin = offset >= 0 && length >= 0 && offset + length <= file.bytes;
    if (!isWithin || !Number.isInteger(offset) || !Number.isInteger(length)) throw new DamagedBlob(file.key);
    if (length === 0) return this.#room(0);

    const first = Math.floor(offset / BLOCK_BYTES);
    const blocks = Math.ceil((offset + length) / BLOCK_BYTES) - first;
    let unchecked = first;
    while (unchecked < first + blocks && file.checked?.[unchecked]) unchecked++;
    if (!file.checked || unchecked === first + blocks) return readInto(this.#room(length), file, offset);
    const start = first * BLOCK_BYTES;
    const bytes = Math.min(blocks * BLOCK_BYTES, file.bytes - start);
    const room = this.#room(bytes + blocks * SUM_BYTES);
    const content = readInto(room.subarray(0, bytes), file, start);
    checkBlocks(file.key, first, content, readInto(room.subarray(bytes), file, file.bytes + first * SUM_BYTES));
    file.checked.fill(1, first, first + blocks);
    return content.subarray(offset - start, offset - start + length);
  }

  #room(length: number): Buffer {
    if (this.#buffer.length < length) this.#buffer = Buffer.allocUnsafeSlow(Math.ceil(length * 1.5));
    return this.#buffer.subarray(0, length);
  }
}

function readInto(buffer: Buffer, { key, descriptor }: OpenBlob, offset: number): Buffer {
  try {
    for (let filled = 0; filled < buffer.length; ) {
      const read = readSync(descriptor, buffer, filled, buffer.length - filled, offset + filled);
      if (read === 0) throw new DamagedBlob(key);
      filled += read;
    }
    return buffer;
  } catch (error) {
    explainReadError(key, error);
  }
}
