import { setImmediate } from "node:timers/promises";
import type { Blobs } from "../../blobs/blobs.ts";
import { type Cell, cellText, type RowChunk, type Table } from "../../connectors/formats/table.ts";
import type { ResultRow } from "../../connectors/sinks/job-results.ts";
import { excerpt } from "../../definition/template-error.ts";

import type { Problem } from "../../problems/problem.ts";
import { type Label, LabelIndex, quickLabel } from "../carry/labels.ts";
import type { Cells } from "../cells.ts";
import { inputRowsOf } from "../input-rows.ts";
import { readResults } from "../result-reader.ts";
import type { NamingColumns } from "./naming-columns.ts";
import { asciiSkeletonOf, type IsRetyped, looseKey, mayBeRounded, retypingIn, skeletonOf } from "./retyping.ts";

/** A row of the edited sheet. */
export interface SheetRow {
  number: number;
  cells: Cell[];
}

export interface Matched extends SheetRow {
  row: ResultRow;
}

export interface Matching extends Pick<NamingColumns, "names" | "group"> {
  blobs: Blobs;
  cells: Cells;
  table: Table;
  /** See `SheetColumns`. */
  inputs: number[];
  /** How many of a sheet row's result cells are not those of a row of the job. */
  differences(sheet: SheetRow, row: ResultRow): number;
  /** For a row that is not found. `isBlank` if the cells that name it are. */
  leaveOut(problem: Problem, isBlank: boolean): void;
}

/** With more, they would outlive the young generation. */
const ROWS_AT_ONCE = 1000;
/** A row that could be any of more than this many is not searched for among them. */
const MAX_CANDIDATES = 1000;

/** Finds the job's row for each row of a sheet that may have been sorted, filtered and retyped. */
export async function* matchRows(matching: Matching, chunks: AsyncIterable<RowChunk>): AsyncGenerator<Matched[]> {
  const matcher = new RowMatcher(matching);
  let waiting: SheetRow[] = [];
  for await (const { rows, numbers } of chunks) {
    for (const [at, cells] of rows.entries()) waiting.push({ number: numbers[at] as number, cells });
    if (waiting.length < ROWS_AT_ONCE) continue;
    yield await matcher.match(waiting);
    waiting = [];
  }
  yield await matcher.match(waiting);
  yield matcher.matchLookalikes();
}

/** The rows of the job that a sheet's row may be, and at most one more than `MAX_CANDIDATES`. */
type RowsLike = (sheet: SheetRow) => number[];

class RowMatcher {
  readonly #matching: Matching;
  /** The columns of the input that the sheet has. */
  readonly #shared: number[];
  readonly #isTaken: Uint8Array;
  /** Edited rows that could be any of several. Those that were not edited choose first. */
  readonly #lookalikes: { sheet: SheetRow; rows: ResultRow[] }[] = [];
  readonly #byGroup: RowMatcher | undefined;
  #byName: RowsLike | undefined;
  #bySkeleton: RowsLike | undefined;
  #byAscii: RowsLike | undefined;
  readonly #isRetyped: IsRetyped;

  constructor(matching: Matching) {
    this.#matching = matching;
    this.#isRetyped = retypingIn(matching.table);
    this.#shared = matching.inputs.flatMap((at, column) => (at < 0 ? [] : column));
    this.#isTaken = new Uint8Array(matching.cells.plan.rowCount);
    this.#byGroup = matching.group && new RowMatcher({ ...matching, names: matching.group, group: undefined });
  }

  async match(sheetRows: SheetRow[]): Promise<Matched[]> {
    const { blobs, cells, names, differences } = this.#matching;
    const candidates: number[][] = [];
    for (const sheet of sheetRows) candidates.push(await this.#candidatesOf(sheet));
    const wanted = new Set(candidates.flatMap((some) => (some.length > MAX_CANDIDATES ? [] : some)));
    const read = new Map<number, ResultRow>();
    for await (const piece of readResults(blobs, cells, Uint32Array.from(wanted).sort()))
      for (const row of piece) read.set(row.index, row);

    const unknown: SheetRow[] = [];
    const matched = sheetRows.flatMap((sheet, nth) => {
      const some = candidates[nth] as number[];
      if (some.length > MAX_CANDIDATES) return this.#leaveOut(sheet, "ambiguous_row");
      const named = some
        .map((index) => read.get(index) as ResultRow)
        .filter((row) => this.#unlike(sheet, row, names) === 0);
      if (named.length === 0) {
        unknown.push(sheet);
        return [];
      }
      const rows = fewest(named, (row) => this.#unlike(sheet, row, this.#shared));
      if (rows.length === 1) return this.#take(sheet, rows[0] as ResultRow);
      const unedited = rows.filter((row) => differences(sheet, row) === 0);
      if (unedited[0]) return this.#take(sheet, unedited.find(({ index }) => !this.#isTaken[index]) ?? unedited[0]);
      this.#lookalikes.push({ sheet, rows });
      return [];
    });
    return matched.concat(
      (await this.#byGroup?.match(unknown)) ?? unknown.flatMap((sheet) => this.#leaveOut(sheet, "unknown_row")),
    );
  }

  matchLookalikes(): Matched[] {
    const matched = this.#lookalikes.flatMap(({ sheet, rows }) => {
      const free = rows.filter(({ index }) => !this.#isTaken[index]);
      const [row, ...others] = fewest(free, (each) => this.#matching.differences(sheet, each));
      // Of rows that are the same in every cell, any will do.
      const textOf = ({ cells }: ResultRow): string => cells.map(cellText).join("\0");
      return row && others.every((other) => textOf(other) === textOf(row))
        ? this.#take(sheet, row)
        : this.#leaveOut(sheet, "ambiguous_row");
    });
    return matched.concat(this.#byGroup?.matchLookalikes() ?? []);
  }

  #take(sheet: SheetRow, row: ResultRow): Matched {
    this.#isTaken[row.index] = 1;
    return { row, ...sheet };
  }

  #leaveOut(sheet: SheetRow, code: "unknown_row" | "ambiguous_row"): [] {
    const { names, leaveOut } = this.#matching;
    const texts = names.map((column) => this.#textAt(sheet, column));
    const name = excerpt(texts.join("|"));
    const fact =
      code === "unknown_row"
        ? `The job has no row ${name}. It has left the input, or the cells that name it were changed.`
        : `${name} could be any of several rows. Edit an .xlsx output, whose keys Excel does not retype.`;
    leaveOut({ code, row: sheet.number, message: fact }, texts.join("").trim() === "");
    return [];
  }

  #textAt({ cells }: SheetRow, column: number): string {
    return cellText(cells[this.#matching.inputs[column] as number]);
  }

  #unlike(sheet: SheetRow, { cells }: ResultRow, columns: number[]): number {
    return columns.filter((column) => !this.#isRetyped(cellText(cells[column]), this.#textAt(sheet, column))).length;
  }

  /** A name that has been retyped past telling is looked for by what is left of the whole row. */
  async #candidatesOf(sheet: SheetRow): Promise<number[]> {
    const { names } = this.#matching;
    this.#byName ??= await this.#indexBy(names, looseKey);
    const named = this.#byName(sheet);
    if (named.length > 0 && !names.some((column) => mayBeRounded(this.#textAt(sheet, column)))) return named;
    this.#bySkeleton ??= await this.#indexBy(this.#shared, skeletonOf);
    let alike = this.#bySkeleton(sheet);
    if (alike.length === 0 && this.#shared.some((column) => this.#textAt(sheet, column).includes("?"))) {
      this.#byAscii ??= await this.#indexBy(this.#shared, asciiSkeletonOf);
      alike = this.#byAscii(sheet);
    }
    return named.length > 0 && alike.length > MAX_CANDIDATES ? named : [...new Set([...named, ...alike])];
  }

  async #indexBy(columns: number[], reduce: (text: string) => string): Promise<RowsLike> {
    const { blobs, cells } = this.#matching;
    const labelOf = (textAt: (column: number) => string): Label =>
      quickLabel(columns.map((column) => reduce(textAt(column))).join("\0"));
    const labels = new Uint32Array(2 * cells.plan.rowCount);
    for await (const { indexes, rows } of inputRowsOf(blobs, cells.plan).read()) {
      for (const [at, row] of rows.entries()) {
        const label = labelOf((column) => cellText(row[column]));
        labels.set([label(0, 0), label(0, 1)], 2 * (indexes[at] as number));
      }
      await setImmediate();
    }
    const index = new LabelIndex((row, half) => labels[2 * row + half] as number, cells.plan.rowCount);
    return (sheet) =>
      index.all(
        labelOf((column) => this.#textAt(sheet, column)),
        0,
        MAX_CANDIDATES + 1,
      );
  }
}

/** The items with the lowest count. */
export function fewest<Item>(items: Item[], countOf: (item: Item) => number): Item[] {
  if (items.length <= 1) return items;
  const counts = items.map(countOf);
  const lowest = Math.min(...counts);
  return items.filter((_, nth) => counts[nth] === lowest);
}
