import { isUtf8 } from "node:buffer";

const NEWLINE = 0x0a;

/** Cuts a stream of bytes into lines, at 0x0A only. */
export class LineSplitter {
  bytes = 0;
  isUtf8 = true;
  #unfinished: Buffer[] = [];
  readonly #take: (line: string) => void;

  constructor(take: (line: string) => void) {
    this.#take = take;
  }

  write(chunk: Buffer): void {
    this.bytes += chunk.length;
    const first = chunk.indexOf(NEWLINE) + 1;
    const last = chunk.lastIndexOf(NEWLINE) + 1;
    if (first > 0) {
      this.#split(Buffer.concat([...this.#unfinished.splice(0), chunk.subarray(0, first)]));
      this.#split(chunk.subarray(first, last));
    }
    if (last < chunk.length) this.#unfinished.push(chunk.subarray(last));
  }

  end(): void {
    if (this.#unfinished.length > 0) this.#split(Buffer.concat([...this.#unfinished.splice(0), Buffer.of(NEWLINE)]));
  }

  #split(lines: Buffer): void {
    this.isUtf8 &&= isUtf8(lines);
    // Decoding slows down from the first character past ASCII, so each line is decoded alone.
    for (let start = 0, end = lines.indexOf(NEWLINE); end >= 0; start = end + 1, end = lines.indexOf(NEWLINE, start)) {
      this.#take(lines.toString("utf8", start, end));
    }
  }
}
