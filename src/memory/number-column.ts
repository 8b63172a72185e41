const BLOCK_BITS = 12;
const BLOCK_SIZE = 1 << BLOCK_BITS;

type Block = Uint16Array | Uint32Array;

/**
 * 32-bit numbers in blocks. A block of equal numbers is kept as the one number, one of small numbers in half the room,
 * and growing copies nothing.
 */
export class NumberColumn {
  readonly #blocks: (number | Block)[] = [];

  get(position: number): number {
    const block = this.#blocks[position >>> BLOCK_BITS] ?? 0;
    return typeof block === "number" ? block : (block[position & (BLOCK_SIZE - 1)] as number);
  }

  /** A position that has never been set holds any number. */
  set(position: number, value: number): void {
    const index = position >>> BLOCK_BITS;
    while (this.#blocks.length <= index) this.#blocks.push(value);
    let block = this.#blocks[index] as number | Block;
    if (typeof block === "number") {
      if (block === value) return;
      block = new ((block | value) >>> 16 ? Uint32Array : Uint16Array)(BLOCK_SIZE).fill(block);
      this.#blocks[index] = block;
    } else if (value >>> 16 && block.BYTES_PER_ELEMENT === 2) {
      block = new Uint32Array(block);
      this.#blocks[index] = block;
    }
    block[position & (BLOCK_SIZE - 1)] = value;
  }
}
