import type { BlobRanges } from "../blobs/blob-ranges.ts";
import type { ByteSpool } from "../threads/byte-spool.ts";

/**
 * Most of a result line is the same in every line, so a blob keeps that frame once for each chunk,
 * and of each line only what fills it. A stored format: pieces of text joined by zero bytes, which
 * no JSON holds. A frame is the text around its gaps. A short line is an empty piece, how many bytes
 * before it the frame starts, the frame's length in bytes, and then what goes in each gap.
 */
const JOINT = "\0";

export class ShortLineWriter {
  readonly #spool: ByteSpool;
  readonly #frames = new Map<readonly string[], { start: number; bytes: number }>();

  constructor(spool: ByteSpool) {
    this.#spool = spool;
  }

  /** Gives where in the spool the line starts, and where the filling at `marked` is, with the joint before it. */
  write(
    frame: readonly string[],
    fillings: string[],
    marked = -1,
  ): { start: number; marked?: [start: number, bytes: number] } {
    const spool = this.#spool;
    let known = this.#frames.get(frame);
    if (!known) {
      known = { start: spool.length, bytes: spool.write(frame.join(JOINT)) };
      this.#frames.set(frame, known);
    }
    const start = spool.length;
    spool.write(
      ["", start - known.start, known.bytes, ...(marked < 0 ? fillings : fillings.slice(0, marked))].join(JOINT),
    );
    if (marked < 0) return { start };
    const place: [number, number] = [spool.length, spool.write(JOINT) + spool.write(fillings[marked] as string)];
    spool.write(["", ...fillings.slice(marked + 1)].join(JOINT));
    return { start, marked: place };
  }
}

/** Gives back lines of one blob as they arrived. */
export class ShortLineReader {
  readonly #ranges: BlobRanges;
  readonly #key: string;
  readonly #frames = new Map<number, string[]>();

  constructor(ranges: BlobRanges, key: string) {
    this.#ranges = ranges;
    this.#key = key;
  }

  /** `stored` is a line, short or whole, that starts at `offset` of the blob. */
  async whole(stored: string, offset: number): Promise<string> {
    if (!stored.startsWith(JOINT)) return stored;
    const [, distance, bytes, ...fillings] = stored.split(JOINT);
    const start = offset - Number(distance);
    const frame =
      this.#frames.get(start) ??
      (await this.#ranges.read(this.#key, start, Number(bytes), (text) => text.toString().split(JOINT)));
    this.#frames.set(start, frame);
    return frame.reduce((line, piece, gap) => line + fillings[gap - 1] + piece);
  }
}
