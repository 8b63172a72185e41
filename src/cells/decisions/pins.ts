import type { DecisionKind } from "../../ledger/tables.ts";
import { WordList } from "../../memory/digests.ts";
import { Decided, DecisionLog } from "./decision-log.ts";
import type { Naming, Outcome } from "./decision-store.ts";

const STALENESS = [undefined, "row", "files", "inputs", "fields"] as const;
const OTHER_STEP = 8;

/** What has changed since a cell was pinned: its row, its local files, a result that it reads, or its step's fields. */
export type Staleness = NonNullable<(typeof STALENESS)[number]>;

/** What was last decided about a cell of a plan. */
export class Pin extends Decided {
  /** Changes in its inputs are not known here, but to `Cells`. */
  readonly stale: Staleness | undefined;
  /** Whether its step asks what it asked then. */
  readonly hasSameStep: boolean;

  constructor(log: DecisionLog, entry: number, marks: number) {
    super(log, entry);
    this.stale = STALENESS[marks % OTHER_STEP];
    this.hasSameStep = marks < OTHER_STEP;
  }
}

/** A job's decisions, beside the rows of one plan. It never changes once its maker has handed it on. */
export class Pins {
  /** The id of the latest decision that is included. */
  readonly seen: number;
  readonly log: DecisionLog;
  /** By the number of each cell that has been decided, its latest entry. */
  readonly latest = new WordList();
  /** The entries for which the plan has no cell. They hold again if it comes back. */
  unplaced: Uint32Array = new Uint32Array();
  /** By position, an entry plus 1. A group's is at its leader's. */
  readonly #placed: Uint32Array;
  readonly #marks: Uint8Array;
  #positions: Uint32Array | undefined;

  /** It starts with the entries of `known`, and has none placed. */
  constructor(cellCount: number, seen: number, known: Pins | undefined) {
    this.seen = seen;
    this.log = known?.log ?? new DecisionLog();
    this.latest.append(known?.latest.words ?? []);
    this.#placed = new Uint32Array(cellCount);
    this.#marks = new Uint8Array(cellCount);
  }

  at(position: number): Pin | undefined {
    const entry = this.#placed[position];
    return entry ? new Pin(this.log, entry - 1, this.#marks[position] as number) : undefined;
  }

  /** Ascending, those that have an entry. */
  get positions(): Uint32Array {
    if (this.#positions) return this.#positions;
    const positions = new WordList();
    for (let position = 0; position < this.#placed.length; position++)
      if (this.#placed[position]) positions.push(position);
    this.#positions = positions.words;
    return this.#positions;
  }

  /** Adds an entry to the log, as its cell's latest, and gives its number. */
  add(kind: DecisionKind, atMs: number, naming: Naming, outcome: Outcome): number {
    const { latest } = this;
    // A decision's new cells need not be stored in the order of their numbers.
    while (latest.length <= outcome.cell) latest.push(-1);
    const entry = this.log.add(kind, atMs, naming, outcome, latest.at(outcome.cell) | 0);
    latest.set(outcome.cell, entry);
    return entry;
  }

  place(position: number, entry: number, stale: Staleness | undefined, hasSameStep: boolean): void {
    this.#placed[position] = entry + 1;
    this.#marks[position] = STALENESS.indexOf(stale) + (hasSameStep ? 0 : OTHER_STEP);
    this.#positions = undefined;
  }

  /** A copy with the pins at some of the positions. */
  filter(keeps: (position: number) => boolean): Pins {
    const copy = new Pins(this.#placed.length, this.seen, this);
    copy.unplaced = this.unplaced;
    for (const position of this.positions.filter(keeps)) {
      copy.#placed[position] = this.#placed[position] as number;
      copy.#marks[position] = this.#marks[position] as number;
    }
    return copy;
  }

  /** The edits that have no cell to be shown in. */
  editsWithoutRow(): Decided[] {
    const edits: Decided[] = [];
    for (const entry of this.unplaced) {
      const decided = new Decided(this.log, entry);
      if (decided.kind !== "lift" && decided.has("isEdited")) edits.push(decided);
    }
    return edits;
  }
}
