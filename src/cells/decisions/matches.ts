import { WordList } from "../../memory/digests.ts";
import { type Label, LabelIndex } from "../carry/labels.ts";

/** For each label that some entries have, the rows that have it too, in order. All rows are added before any is asked for. */
export class Matches {
  readonly #label: Label;
  /** A label is known by the first entry that has it. */
  readonly #index: LabelIndex;
  /** Pairs of such an entry and a row. */
  #added: WordList | undefined = new WordList();
  #rows = new Uint32Array();
  /** By such an entry: where its rows start, and how many of them are known to be taken. */
  readonly #starts: Uint32Array;
  readonly #taken: Uint32Array;

  constructor(entries: Uint32Array, label: Label) {
    this.#label = label;
    this.#index = new LabelIndex((nth, half) => label(entries[nth] as number, half), entries.length);
    this.#starts = new Uint32Array(entries.length + 1);
    this.#taken = new Uint32Array(entries.length);
  }

  /** Says whether some entry has the row's label. */
  add(row: number, label: Label): boolean {
    const first = this.#index.find(label, row);
    if (first < 0) return false;
    this.#added?.push(first);
    this.#added?.push(row);
    (this.#starts[first] as number)++;
    return true;
  }

  /** The row that `own` picks among an entry's if that is free, and otherwise the first that is, unless `isOwnAlone`. */
  choose(
    entry: number,
    own: (rows: Uint32Array) => number | undefined,
    isOwnAlone: boolean,
    isFree: (row: number) => boolean,
  ): number | undefined {
    if (this.#added) this.#sort(this.#added);
    const first = this.#index.find(this.#label, entry);
    if (first < 0) return undefined;
    const rows = this.#rows.subarray(this.#starts[first], this.#starts[first + 1]);
    const picked = own(rows);
    if (picked !== undefined && isFree(picked)) return picked;
    if (picked !== undefined && isOwnAlone) return undefined;
    let taken = this.#taken[first] as number;
    while (taken < rows.length && !isFree(rows[taken] as number)) taken++;
    this.#taken[first] = taken;
    return rows[taken];
  }

  /** A counting sort, which turns the counts in `#starts` into starts. */
  #sort(added: WordList): void {
    const starts = this.#starts;
    for (let nth = 1; nth < starts.length; nth++) (starts[nth] as number) += starts[nth - 1] as number;
    this.#rows = new Uint32Array(added.length / 2);
    for (let at = added.length - 2; at >= 0; at -= 2) this.#rows[--(starts[added.at(at)] as number)] = added.at(at + 1);
    this.#added = undefined;
  }
}
