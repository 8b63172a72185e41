import type { DecisionKind } from "../../ledger/tables.ts";
import { WordList } from "../../memory/digests.ts";
import { NumberColumn } from "../../memory/number-column.ts";
import { RangeColumn } from "../../memory/range-column.ts";
import { SharedColumn } from "../../memory/shared-column.ts";
import { ByteSpool } from "../../threads/byte-spool.ts";
import { type Label, quickLabel } from "../carry/labels.ts";
import type { Naming, Outcome, RowName, StoredRange, StoredValue } from "./decision-store.ts";

export type PinKind = Exclude<DecisionKind, "lift" | "carry">;

const Flag = { isEdited: 1, isLifted: 2, isStale: 4, hasInputs: 8, hasLookalikes: 16 } as const;

/** What most entries lack. */
type Rest = Pick<Outcome, "before" | "had" | "revertsTo"> & Pick<StoredValue, "media" | "runId">;

const pair = (): [NumberColumn, NumberColumn] => [new NumberColumn(), new NumberColumn()];

/**
 * The entries of a job's decisions, by number. One approval may have millions, so they are held in columns, at some
 * 60 bytes each, and their rows' names only as labels. It is only added to, so every version of a job's `Pins` shares it.
 */
export class DecisionLog {
  length = 0;
  readonly kind = new SharedColumn<PinKind | "lift">();
  readonly atMs = new SharedColumn<number>();
  readonly naming = new SharedColumn<Naming>();
  readonly cell = new NumberColumn();
  /** The entry before it about the same cell, plus 1. */
  readonly earlier = new NumberColumn();
  readonly flags = new NumberColumn();
  readonly textToken = new SharedColumn<string>();
  readonly text = new RangeColumn();
  readonly label = pair();
  readonly inputs = pair();
  readonly #rest = new RangeColumn();
  readonly #rests = new ByteSpool(new Uint8Array());

  // These are set by `setRow`, and so not for a draft's entries.
  readonly lineToken = new SharedColumn<string>();
  readonly line = new RangeColumn();
  readonly isGroup = new SharedColumn<boolean>();
  readonly repeat = new NumberColumn();
  readonly images = new NumberColumn();
  readonly #name = pair();
  /** Which of `#valueLabels` are its row's, or those of its group's rows. */
  readonly #values = new RangeColumn();
  readonly #valueLabels = new WordList();

  /** Gives the new entry's number. `last` is its cell's latest so far, or -1. A carry only says what that row is now known by. */
  add(kind: DecisionKind, atMs: number, naming: Naming, outcome: Outcome, last: number): number {
    const { cell, value, before, inputs, isStale, isLifted, revertsTo, had } = outcome;
    const { text, label, media, runId, isEdited } = value;
    const entry = this.length++;
    const isCarry = kind === "carry";
    this.kind.set(entry, isCarry ? this.kind.get(last) : isLifted ? "lift" : (revertsTo ?? kind));
    this.atMs.set(entry, isCarry ? this.atMs.get(last) : atMs);
    this.earlier.set(entry, isCarry ? this.earlier.get(last) : last + 1);
    this.naming.set(entry, naming);
    this.cell.set(entry, cell);
    this.flags.set(
      entry,
      (isEdited ? Flag.isEdited : 0) |
        (isLifted ? Flag.isLifted : 0) |
        (isStale ? Flag.isStale : 0) |
        (inputs ? Flag.hasInputs : 0),
    );
    this.textToken.set(entry, text[0]);
    this.text.set(entry, text[1], text[2]);
    setPair(this.label, entry, label);
    setPair(this.inputs, entry, inputs ?? [0, 0]);
    const rest = (media || runId || before || had || revertsTo) && { media, runId, before, had, revertsTo };
    this.#rest.set(entry, rest ? this.#rests.length : 0, rest ? this.#rests.write(JSON.stringify(rest)) : 0);
    return entry;
  }

  setInputs(entry: number, inputs: readonly number[]): void {
    this.flags.set(entry, this.flags.get(entry) | Flag.hasInputs);
    setPair(this.inputs, entry, inputs);
  }

  /** `line` is where the entry is stored. */
  setRow(entry: number, { name, isGroup, repeat, hasLookalikes, values, images }: RowName, line: StoredRange): void {
    if (hasLookalikes) this.flags.set(entry, this.flags.get(entry) | Flag.hasLookalikes);
    this.lineToken.set(entry, line[0]);
    this.line.set(entry, line[1], line[2]);
    this.isGroup.set(entry, isGroup ?? false);
    this.repeat.set(entry, repeat ?? 0);
    this.images.set(entry, (images ?? 0) >>> 0);
    const label = quickLabel(name);
    setPair(this.#name, entry, [label(0, 0), label(0, 1)]);
    this.#values.set(entry, this.#valueLabels.length / 2, values.length);
    for (const each of values.map(quickLabel)) this.#valueLabels.append([each(0, 0), each(0, 1)]);
  }

  readonly nameLabel: Label = (entry, half) => this.#name[half].get(entry);

  /** That of the first of its `values`. */
  readonly valuesLabel: Label = (entry, half) => this.#valueLabels.at(2 * this.#values.get(entry)[0] + half);

  hasValues(entry: number, low: number, high: number): boolean {
    const [first, count] = this.#values.get(entry);
    for (let at = 2 * first; at < 2 * (first + count); at += 2)
      if (this.#valueLabels.at(at) === low && this.#valueLabels.at(at + 1) === high) return true;
    return false;
  }

  restOf(entry: number): Rest {
    const [start, bytes] = this.#rest.get(entry);
    return bytes === 0 ? {} : JSON.parse(this.#rests.since(start).toString("utf8", 0, bytes));
  }
}

function setPair([low, high]: [NumberColumn, NumberColumn], entry: number, label: readonly number[]): void {
  low.set(entry, (label[0] as number) >>> 0);
  high.set(entry, (label[1] as number) >>> 0);
}

/** What was decided about a cell, as a view of one entry. Unless that is a lift, the cell is pinned to its `value`. See `Outcome`. */
export class Decided {
  readonly log: DecisionLog;
  readonly entry: number;

  constructor(log: DecisionLog, entry: number) {
    this.log = log;
    this.entry = entry;
  }

  get kind(): PinKind | "lift" {
    return this.log.kind.get(this.entry);
  }

  get atMs(): number {
    return this.log.atMs.get(this.entry);
  }

  get naming(): Naming {
    return this.log.naming.get(this.entry);
  }

  /** The decision before it about the same cell. */
  get earlier(): Decided | undefined {
    const entry = this.log.earlier.get(this.entry) - 1;
    return entry < 0 ? undefined : new Decided(this.log, entry);
  }

  /** Where its entry is stored, with the name of its row. */
  get line(): StoredRange {
    return [this.log.lineToken.get(this.entry), ...this.log.line.get(this.entry)];
  }

  has(flag: keyof typeof Flag): boolean {
    return (this.log.flags.get(this.entry) & Flag[flag]) !== 0;
  }

  /** Half of its value's label, signed as `answerLabel` is. */
  label(half: 0 | 1): number {
    return this.log.label[half].get(this.entry) | 0;
  }

  get inputs(): number[] | undefined {
    return this.has("hasInputs") ? this.log.inputs.map((column) => column.get(this.entry)) : undefined;
  }

  get outcome(): Outcome {
    const { log, entry } = this;
    const { media, runId, before, had, revertsTo } = log.restOf(entry);
    const [offset, bytes] = log.text.get(entry);
    const text: StoredRange = [log.textToken.get(entry), offset, bytes];
    return {
      cell: log.cell.get(entry),
      value: { text, label: [this.label(0), this.label(1)], media, runId, isEdited: this.has("isEdited") || undefined },
      before,
      inputs: this.inputs,
      isStale: this.has("isStale") || undefined,
      isLifted: this.has("isLifted") || undefined,
      revertsTo,
      had,
    };
  }
}

/** The latest first. */
export function withEarlier(latest: Decided | undefined): Decided[] {
  const all: Decided[] = [];
  for (let each = latest; each; each = each.earlier) all.push(each);
  return all;
}
