import { DIGEST_WORDS } from "../../memory/digests.ts";
import type { RequestTable } from "../../plan/requests/request-table.ts";
import { type Leaders, leaderOf } from "../../plan/snapshot/row-identities.ts";
import type { Both, Comparison, StepPair } from "./comparison.ts";
import { isBlankLabel, isSameLabel, joinLabels, type Label, LabelIndex } from "./labels.ts";

/** One step of the new plan and of the earlier one. Rows are given by their indexes. */
export interface StepTables {
  pair: StepPair;
  comparison: Comparison;
  before: StepTable;
  after: StepTable;
}

/** One step's column of a plan's cells. */
export class StepTable {
  readonly rows: number;
  readonly #requests: RequestTable;
  readonly #leaders: Leaders;
  readonly #step: number;
  readonly #steps: number;

  constructor(
    requests: RequestTable,
    leaders: Leaders,
    { rows, step, steps }: { rows: number; step: number; steps: number },
  ) {
    this.rows = rows;
    this.#requests = requests;
    this.#leaders = leaders;
    this.#step = step;
    this.#steps = steps;
  }

  positionOf(row: number): number {
    return row * this.#steps + this.#step;
  }

  hasRequest(row: number): boolean {
    return this.#requests.isRequest(this.positionOf(row));
  }

  leaderOf(row: number): number {
    return Math.floor(leaderOf(this.#leaders, this.positionOf(row)) / this.#steps);
  }

  /** Whether the row has a cell of its own, or leads a group's. */
  isCell(row: number): boolean {
    return this.hasRequest(row) && this.leaderOf(row) === row;
  }

  lead(members: number[], leader: number): void {
    for (const row of this.#leaders ? members : [])
      (this.#leaders as Uint32Array)[this.positionOf(row)] = row === leader ? 0 : this.positionOf(leader) + 1;
  }

  /** Equal for requests with one body. */
  get body(): Label {
    const fingerprints = this.#requests.allFingerprints;
    return (row, half) => fingerprints[this.positionOf(row) * DIGEST_WORDS + half] as number;
  }
}

/** For each new row that has a cell, or leads a group's: the earlier row whose cell that is. */
export class Matches {
  readonly #earlier: Uint32Array;
  readonly #sameValues: Uint8Array;
  /** By earlier row: whether its cell is still in the job. */
  readonly isTaken: Uint8Array;

  constructor({ before, after }: StepTables) {
    this.#earlier = new Uint32Array(after.rows);
    this.#sameValues = new Uint8Array(after.rows);
    this.isTaken = new Uint8Array(before.rows);
  }

  /** -1 for a new cell. */
  earlierOf(row: number): number {
    return (this.#earlier[row] as number) - 1;
  }

  hasSameValues(row: number): boolean {
    return this.#sameValues[row] === 1;
  }

  drop(row: number): void {
    this.#earlier[row] = 0;
  }

  set(row: number, earlier: number, sameValues: boolean): void {
    this.#earlier[row] = earlier + 1;
    this.#sameValues[row] = Number(sameValues);
    this.isTaken[earlier] = 1;
  }
}

/** A cell is known by its group, else by the job's key, else by the values that it reads. Never by position. */
export function matchCells(tables: StepTables): Matches {
  const { pair, comparison, before, after } = tables;
  const { row, identity } = comparison;
  const matches = new Matches(tables);
  matchGroups(tables, matches);

  const { sources: values } = pair;
  const rowAndValues = { before: joinLabels(row.before, values.before), after: joinLabels(row.after, values.after) };
  const bodies = { before: before.body, after: after.body };
  let unmatched = new Uint32Array(after.rows)
    .map((_, index) => index)
    .filter((index) => after.isCell(index) && matches.earlierOf(index) < 0);
  /** Returns the rows that it leaves unmatched. */
  function pairUp(label: Both, onPair: (cell: number, earlier: number) => void): Uint32Array<ArrayBuffer> {
    if (unmatched.length === 0) return unmatched;
    const index = new LabelIndex(
      label.before,
      before.rows,
      (earlier) => before.isCell(earlier) && !matches.isTaken[earlier],
    );
    return unmatched.filter((cell) => {
      const earlier = isBlankLabel(label.after, cell) ? -1 : index.take(label.after, cell);
      if (earlier >= 0) onPair(cell, earlier);
      return earlier < 0;
    });
  }
  /** Returns how many it matched. */
  function matchBy(label: Both): number {
    const { length } = unmatched;
    unmatched = pairUp(label, (cell, earlier) =>
      matches.set(cell, earlier, isSameLabel(pair.values.before, earlier, pair.values.after, cell)),
    );
    return length - unmatched.length;
  }

  if (identity !== "key") {
    const byBoth = matchBy(rowAndValues);
    // A column that looks like an id may only number the rows. It is believed if it agrees with the values more often than not.
    const isIdBelieved = identity === "id" && byBoth >= unmatched.length - pairUp(values, () => {}).length;
    // Rows that one step cannot tell apart must not trade its answers, since their later cells rest on those.
    if (!isIdBelieved) for (const label of [comparison.allValues ?? [], values, bodies].flat()) matchBy(label);
  }
  if (identity !== "cells") matchBy(row);
  return matches;
}

/** A group's request stays with the row that it was made from, wherever that row has been sorted to. */
function matchGroups(tables: StepTables, matches: Matches): void {
  const { pair, before, after } = tables;
  const { group } = pair;
  const hasGroup = (row: number): boolean => !isBlankLabel(group.after, row);
  let indexes: { before: LabelIndex; after: LabelIndex } | undefined;
  for (let row = 0; row < after.rows; row++) {
    if (!hasGroup(row)) continue;
    indexes ??= {
      before: new LabelIndex(group.before, before.rows, (earlier) => before.hasRequest(earlier)),
      after: new LabelIndex(group.after, after.rows, hasGroup),
    };
    if (indexes.after.find(group.after, row) !== row) continue;
    const [members, earlierMembers] = [indexes.after.all(group.after, row), indexes.before.all(group.after, row)];
    const candidates = members.filter((member) => after.hasRequest(member));
    // A first row with a problem of its own leads all the same, so that the problem is reported.
    if (earlierMembers.length === 0 || candidates[0] !== after.leaderOf(row)) continue;
    const earlier = before.leaderOf(earlierMembers[0] as number);
    if (!before.hasRequest(earlier)) continue;
    const { leader, sameValues } = chooseLeader(tables, { earlier, earlierMembers, candidates, size: members.length });
    after.lead(members, leader);
    matches.set(leader, earlier, sameValues);
  }
}

interface Group {
  /** The row that its request was made from. */
  earlier: number;
  earlierMembers: number[];
  /** Its rows that could make the request now, in order, and how many it has in all. */
  candidates: number[];
  size: number;
}

/** The first rule that applies decides. */
function chooseLeader(
  { pair: { values, sources }, comparison: { row, identity } }: StepTables,
  { earlier, earlierMembers, candidates, size }: Group,
): { leader: number; sameValues: boolean } {
  const textOf = (label: Label, item: number): string => `${label(item, 0)} ${label(item, 1)}`;
  const seen = new Set(earlierMembers.map((member) => textOf(values.before, member)));
  const hasNewValues = (each: number): boolean => !seen.has(textOf(values.after, each));
  const asksAsBefore = (each: number): boolean => isSameLabel(values.before, earlier, values.after, each);
  const first = candidates[0] as number;
  const itself =
    identity === "cells" ? undefined : candidates.find((each) => isSameLabel(row.before, earlier, row.after, each));
  if (itself !== undefined && (asksAsBefore(itself) || (identity === "key" && hasNewValues(itself))))
    return { leader: itself, sameValues: asksAsBefore(itself) };

  // Without a key, new values in the first row of a group that has not grown are taken for an edit to it.
  const isFirstEdited = hasNewValues(first) && size <= earlierMembers.length;
  // Its values may have moved to another row, as a shop keeps a product's own on whichever variant comes first.
  // A later step's request also rests on its row's inputs.
  const hasSameSources = (each: number): boolean => isSameLabel(sources.before, earlier, sources.after, each);
  const alike = candidates.find((each) => asksAsBefore(each) && hasSameSources(each)) ?? candidates.find(asksAsBefore);
  if (alike !== undefined && !isFirstEdited) return { leader: alike, sameValues: true };
  const edited = candidates.find(hasNewValues);
  if (edited !== undefined) return { leader: edited, sameValues: false };
  const wasDeleted = itself === undefined && (identity === "key" || size < earlierMembers.length);
  return { leader: itself ?? first, sameValues: wasDeleted };
}
