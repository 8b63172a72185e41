import { type Label, LabelIndex } from "../carry/labels.ts";

/**
 * Where a job has no key: the rows that a step reads the same values from, and that differ in other cells, as a red
 * mug and a blue one may. Those values alone must not lead a pin to such a row. All rows are added before any is asked for.
 */
export class Lookalikes {
  /** For each row, the two halves of the label of its values, and then one of what tells it from others. */
  readonly #labels: Uint32Array;
  #isLookalike: Uint8Array | undefined;

  constructor(rowCount: number) {
    this.#labels = new Uint32Array(3 * rowCount);
  }

  add(row: number, values: Label, tie: Label): void {
    this.#labels.set([values(row, 0), values(row, 1), tie(row, 0)], 3 * row);
  }

  has(row: number): boolean {
    this.#isLookalike ??= this.#find();
    return this.#isLookalike[row] === 1;
  }

  #find(): Uint8Array {
    const labels = this.#labels;
    const values: Label = (row, half) => labels[3 * row + half] as number;
    const found = new Uint8Array(labels.length / 3);
    const index = new LabelIndex(values, found.length);
    for (let row = 0; row < found.length; row++) {
      const first = index.find(values, row);
      if (labels[3 * first + 2] !== labels[3 * row + 2]) found[first] = 1;
    }
    return found.map((_, row) => found[index.find(values, row)] as number);
  }
}
