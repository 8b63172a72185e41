import { deflateRawSync, inflateRawSync } from "node:zlib";

const BLOCK_TEXTS = 256;

/** A list of short texts that are much alike, compressed to a few bytes each. It is quickest when read in order. */
export class PackedTexts {
  readonly #blocks: Uint8Array[] = [];
  #open: string[] = [];
  #unpacked = { block: -1, texts: [] as string[] };

  /** Returns the text's index. */
  push(text: string): number {
    const index = this.#blocks.length * BLOCK_TEXTS + this.#open.length;
    if (this.#open.push(text) === BLOCK_TEXTS) {
      // Copied, since zlib's result is a view of a much larger buffer.
      this.#blocks.push(new Uint8Array(deflateRawSync(JSON.stringify(this.#open))));
      this.#open = [];
    }
    return index;
  }

  at(index: number): string {
    const block = Math.floor(index / BLOCK_TEXTS);
    const packed = this.#blocks[block];
    if (packed && this.#unpacked.block !== block)
      this.#unpacked = { block, texts: JSON.parse(inflateRawSync(packed).toString()) };
    return (packed ? this.#unpacked.texts : this.#open)[index % BLOCK_TEXTS] as string;
  }
}
