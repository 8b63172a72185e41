import { NumberColumn } from "./number-column.ts";

const WORD = 2 ** 32;

/** A column of places in a file, which may be longer than 32 bits can count. */
export class RangeColumn {
  readonly #low = new NumberColumn();
  readonly #high = new NumberColumn();
  readonly #bytes = new NumberColumn();

  get(position: number): [offset: number, bytes: number] {
    return [this.#high.get(position) * WORD + this.#low.get(position), this.#bytes.get(position)];
  }

  set(position: number, offset: number, bytes: number): void {
    this.#low.set(position, offset % WORD);
    this.#high.set(position, Math.floor(offset / WORD));
    this.#bytes.set(position, bytes);
  }
}
