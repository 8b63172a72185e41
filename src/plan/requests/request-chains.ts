import { WordList } from "../../memory/digests.ts";

/**
 * What a later step's request was made from, as two labels: `sources` stands for the requests that its inputs showed,
 * and `values` for what it read of their answers. Zeros match nothing. A stored format.
 */
export const Made = { sources: 0, values: 2 } as const;
export const MADE_WORDS = 4;

/**
 * Which requests each cell has had, the latest first. A chain ends at the cell's own position in the
 * plan's table, and most are no longer than that. Later requests follow the cells' own in the table.
 * A cell's judges have a chain of their own, which a segment names by the cell's position plus the number of cells.
 */
export class RequestChains {
  readonly #cells: number;
  /** By position, or 0 for the cell's own. */
  #latest: Uint32Array | undefined;
  #latestVerdicts: Uint32Array | undefined;
  readonly #before = new WordList();
  readonly #positions = new WordList();
  readonly #madeFrom = new WordList();

  constructor(cells: number) {
    this.#cells = cells;
  }

  /** The cell of each later request, in the table's order. A stored format. */
  get positions(): Uint32Array {
    return this.#positions.words;
  }

  /** `MADE_WORDS` for each later request, in a pipeline. */
  get madeFrom(): Uint32Array {
    return this.#madeFrom.words;
  }

  /** Makes the table's next records the latest requests of these cells. */
  append(positions: Uint32Array, madeFrom?: Uint32Array): void {
    if (positions.length === 0) return;
    this.#latest ??= new Uint32Array(this.#cells);
    for (const position of positions) {
      const request = this.#cells + this.#before.length;
      if (position < this.#cells) {
        this.#before.push(this.latest(position));
        this.#latest[position] = request;
      } else {
        this.#before.push(this.latestVerdict(position - this.#cells));
        this.#latestVerdicts ??= new Uint32Array(this.#cells);
        this.#latestVerdicts[position - this.#cells] = request;
      }
    }
    this.#positions.append(positions);
    if (madeFrom) this.#madeFrom.append(madeFrom);
  }

  /** One of a request's `MADE_WORDS`. */
  madeWord(request: number, word: number): number {
    return request < this.#cells ? 0 : (this.#madeFrom.at((request - this.#cells) * MADE_WORDS + word) ?? 0);
  }

  madeOf(request: number): number[] {
    return [0, 1, 2, 3].map((word) => this.madeWord(request, word));
  }

  haveSame(label: number, one: number, other: number): boolean {
    return (
      this.madeWord(one, label) === this.madeWord(other, label) &&
      this.madeWord(one, label + 1) === this.madeWord(other, label + 1)
    );
  }

  latest(position: number): number {
    return this.#latest?.[position] || position;
  }

  /** -1 at the end of a chain. */
  before(request: number): number {
    return request < this.#cells ? -1 : this.#before.at(request - this.#cells) | 0;
  }

  /** The same, but also -1 where the one before was made from other answers of the cell's inputs. */
  beforeFromSame(request: number): number {
    const before = this.before(request);
    return before >= 0 && this.haveSame(Made.sources, before, request) ? before : -1;
  }

  /** -1 if no judge has been asked. A group's are its leader's. */
  latestVerdict(position: number): number {
    return this.#latestVerdicts?.[position] || -1;
  }

  /** The requests to a cell's judges in this plan, the oldest first. */
  verdictsOf(position: number): number[] {
    const requests: number[] = [];
    for (let request = this.latestVerdict(position); request >= 0; request = this.before(request))
      requests.push(request);
    return requests.reverse();
  }

  /** What a segment gives to add a request to the chain that this one is in. */
  placeOf(request: number): number {
    return request < this.#cells ? request : this.#positions.at(request - this.#cells);
  }

  /** A cell's requests, the oldest first. */
  of(position: number): number[] {
    const requests: number[] = [];
    for (let request = this.latest(position); request >= 0; request = this.before(request)) requests.push(request);
    return requests.reverse();
  }
}
