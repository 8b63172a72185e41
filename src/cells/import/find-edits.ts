import type { Blobs } from "../../blobs/blobs.ts";
import { type Cell, cellText, type RowChunk, type Table } from "../../connectors/formats/table.ts";
import { pushResultCells } from "../../connectors/sinks/columns/result-columns.ts";
import { rowKeyReader } from "../../connectors/sinks/columns/row-key.ts";
import type { ResultLayout, ResultRow, StepLayout, StepResult } from "../../connectors/sinks/job-results.ts";

import type { Step } from "../../definition/job-schema.ts";
import { normalText } from "../../definition/normal-text.ts";
import { excerpt } from "../../definition/template-error.ts";
import type { Json, JsonObject } from "../../json/json.ts";
import { stringifyJson } from "../../json/stringify-json.ts";
import type { JobSetup } from "../../ledger/jobs/job-setup.ts";
import { addToGroup } from "../../memory/group-by.ts";
import { ownCopy } from "../../memory/own-copy.ts";
import { StepGraph } from "../../plan/pipeline/step-graph.ts";
import { leaderOf } from "../../plan/snapshot/row-identities.ts";
import type { Problem } from "../../problems/problem.ts";
import { advise } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Cells } from "../cells.ts";
import { decisionsAtEach } from "../decisions/cell-decisions.ts";
import { shownValue } from "../decisions/choices.ts";
import type { CellValue, Naming } from "../decisions/decision-store.ts";
import type { Choice } from "../decisions/draft-decision.ts";
import { EarlierAnswers } from "../decisions/earlier-answers.ts";
import { namingsOf } from "../decisions/row-names.ts";
import { inputRowsOf } from "../input-rows.ts";
import { fewest, type Matched, matchRows, type SheetRow } from "./match-rows.ts";
import { columnsInSheet, type NamingColumns, namingColumns } from "./naming-columns.ts";
import { hasLostCharacters, type IsRetyped, retypingIn } from "./retyping.ts";
import { editableColumns, type SheetColumns, sheetColumns } from "./sheet-columns.ts";
import { answerIn, editedValue, fieldReader, type ValueReader, wholeValueReader } from "./typed-values.ts";

/** One result cell of a sheet that a person has changed. */
export interface Edit {
  /** Its number in the sheet. */
  row: number;
  /** Empty for a job without a key. */
  key: string;
  step: string;
  column: string;
  before: string;
  after: string;
}

export interface FoundEdits {
  /** Those of the sheet. */
  rows: number;
  edits: Edit[];
  choices: Choice[];
  /** The cells, by leader, that the sheet shows with another value than they have, for whatever reason. */
  differing: Set<number>;
  /** While there are any, nothing may be pinned. */
  problems: Problem[];
  warnings: Problem[];
}

export interface EditSearch {
  blobs: Blobs;
  cells: Cells;
  setup: JobSetup;
  /** The plan's, with each output that the sheet may be. */
  layout: ResultLayout;
  table: Table;
  /** What messages call the sheet. */
  name: string;
  /** Take a value that the cell has had before for an edit too. */
  asIs: boolean;
}

/** A cell, or a group's, with what has been typed into its columns. */
interface Edited {
  position: number;
  result: StepResult;
  /** By the place of the column among the step's. */
  typed: ({ value: Json; edit: Edit } | undefined)[];
  isStale: boolean;
}

const NO_VALUE: CellValue = { text: "", media: [], runId: "" };
/** In a cell's text, stands for where a file was published. */
const SOME_FILE = "\0";

/** Compares a sheet that a person has corrected with what the job's cells hold, and have held. */
export async function findEdits(search: EditSearch): Promise<FoundEdits> {
  const chunks = search.table.chunks[Symbol.asyncIterator]();
  try {
    // The columns of a JSON file are known only once some of it is read.
    const first = await chunks.next();
    const finder = new EditFinder(search, await namingsOf(search.blobs, search.cells.plan));
    async function* all(): AsyncGenerator<RowChunk> {
      for (let next = first; !next.done; next = await chunks.next()) yield next.value;
    }
    return await finder.find(all());
  } finally {
    await chunks.return?.();
  }
}

class EditFinder {
  readonly #search: EditSearch;
  readonly #steps: StepLayout[];
  readonly #columns: SheetColumns;
  /** For each step, the columns of the input that it rests on and the sheet has. */
  readonly #sources: number[][];
  /** For each step, the steps that it reads. */
  readonly #inputSteps: number[][];
  readonly #naming: NamingColumns;
  readonly #isRetyped: IsRetyped;
  readonly #earlier: EarlierAnswers;
  readonly #keyOf: ReturnType<typeof rowKeyReader>;
  readonly #readers = new Map<number, ValueReader>();
  /** By leader. */
  readonly #edited = new Map<number, Edited>();
  readonly #found: FoundEdits = { rows: 0, edits: [], choices: [], differing: new Set(), problems: [], warnings: [] };

  constructor(search: EditSearch, namings: Naming[]) {
    const { blobs, cells, setup, layout, table, name } = search;
    this.#search = search;
    this.#steps = layout.steps;
    this.#columns = sheetColumns(layout, table.columns);
    this.#earlier = new EarlierAnswers(blobs, cells, setup);
    this.#keyOf = rowKeyReader(layout);

    const { inputs, steps, derived } = this.#columns;
    if (!steps.some(({ values }) => values.some((at) => at >= 0))) {
      const wanted = layout.steps.flatMap(editableColumns).slice(0, 5).map(excerpt).join(", ");
      const fact = wanted
        ? `${name} has none of the job's result columns, such as ${wanted}.`
        : "The job's results are not text.";
      throw new RowmillError(
        "not_an_output",
        `${fact} Edits are read from a table of the job's that shows a text result as it is.`,
      );
    }
    this.#naming = namingColumns(layout, namings, inputs);
    if (this.#naming.names.length === 0) {
      const { key } = namings[0] as Naming;
      const wanted = key.length > 0 ? `the job's key, ${key.map(excerpt).join(" and ")}` : "the input's columns";
      throw new RowmillError(
        "not_an_output",
        `${name} lacks ${wanted}, so its rows cannot be told. Leave that in the sheet.`,
      );
    }
    this.#sources = namings.map(({ columns }) => columnsInSheet(layout, columns, inputs));
    this.#inputSteps = namings.map(({ reads }) => StepGraph.of(cells.plan.layout).stepsOf(reads));
    this.#isRetyped = retypingIn(table);
    for (const column of derived) {
      const message =
        "A template made this column from a result, so changes to it are not read. Edit the result's own column.";
      this.#found.warnings.push({ code: "column_not_read", column, message });
    }
  }

  async find(chunks: AsyncIterable<RowChunk>): Promise<FoundEdits> {
    const { blobs, cells, table } = this.#search;
    const found = this.#found;
    async function* counted(): AsyncGenerator<RowChunk> {
      for await (const chunk of chunks) {
        found.rows += chunk.rows.length;
        for (const { index: _index, ...problem } of chunk.problems) found.problems.push(problem);
        yield chunk;
      }
    }
    const matching = {
      blobs,
      cells,
      inputs: this.#columns.inputs,
      table,
      ...this.#naming,
      differences: (sheet: SheetRow, { results }: ResultRow): number =>
        results.reduce((sum, result, step) => sum + this.#changed(sheet, step, result).length, 0),
      leaveOut({ message, ...problem }: Problem): void {
        if (problem.row !== table.detected.totalRow)
          found.warnings.push({ ...problem, message: `${message} No edit in this row is taken.` });
      },
    };
    for await (const rows of matchRows(matching, counted())) await this.#compare(rows);
    found.warnings.unshift(...table.warnings);
    found.edits.sort((a, b) => a.row - b.row);
    found.choices = [...this.#edited].map(([leader, edited]) => this.#choiceOf(leader, edited));
    return found;
  }

  async #compare(rows: Matched[]): Promise<void> {
    const { blobs, cells, asIs } = this.#search;
    const differing = rows.flatMap((sheet) =>
      sheet.row.results.flatMap((result, step) => {
        const changed = this.#changed(sheet, step, result);
        return changed.length > 0
          ? { sheet, step, result, changed, position: sheet.row.index * this.#steps.length + step }
          : [];
      }),
    );
    const answers = asIs ? [] : await this.#earlier.at(differing.map(({ position }) => position));
    const decisions = asIs
      ? []
      : await decisionsAtEach(
          blobs,
          cells,
          differing.map(({ position }) => position),
        );
    const originals = await this.#originalsOf(differing.map(({ sheet }) => sheet.row.index));
    /** For each row of the sheet, the steps of which it shows a value that has been replaced. */
    const outdated = new Map<Matched, number[]>();
    const taken = differing.map(({ sheet, step, result, changed, position }, nth) => {
      this.#found.differing.add(leaderOf(cells.leaders, position));
      const earlier: CellValue[] = [...(decisions[nth] ?? []), ...(answers[nth] ?? [])];
      // The sheet shows some value that the cell has had, but for what was typed over it. A tie goes to the present one.
      const wasDone = cellText(sheet.cells[this.#columns.steps[step]?.status ?? -1]).trim() === "done";
      const versions = [
        changed,
        ...[...earlier, ...(wasDone ? [] : [NO_VALUE])].map((value) => this.#changed(sheet, step, value)),
      ];
      const [overTyped = []] = fewest(versions, ({ length }) => length);
      const typed = changed.filter((at) => overTyped.includes(at));
      if (typed.length < changed.length) addToGroup(outdated, sheet, step);
      if (typed.length === 0 && this.#changed(sheet, step, NO_VALUE).length > 0)
        this.#warnOfReplaced(sheet, step, changed[0] as number);
      return { sheet, step, result, position, typed };
    });
    for (const { sheet, step, result, position, typed } of taken.filter(({ typed }) => typed.length > 0)) {
      const edited = this.#take(sheet, position, result, typed);
      if (edited.typed.length === 0) continue;
      edited.isStale ||=
        this.#isOfOtherValues(sheet, step, originals.get(sheet.row.index)) ||
        this.#isOfOtherResults(sheet, step, outdated.get(sheet) ?? []);
    }
  }

  /** The places, among a step's columns, of those in which the sheet does not show `value`. */
  #changed({ cells }: SheetRow, step: number, value: CellValue): number[] {
    const { values = [] } = this.#columns.steps[step] ?? {};
    if (values.every((at) => at < 0)) return [];
    const shown = this.#cellsOf(step, value);
    return values.flatMap((at, nth) => {
      const ours = cellText(shown[nth]);
      return at < 0 || ours.includes(SOME_FILE) || this.#isRetyped(ours, cellText(cells[at])) ? [] : nth;
    });
  }

  #cellsOf(step: number, { text, media, runId }: CellValue): Cell[] {
    const cells: Cell[] = [];
    pushResultCells(
      cells,
      this.#steps[step] as StepLayout,
      { text, media, runId, status: "done", error: "" },
      () => SOME_FILE,
    );
    return cells;
  }

  #take(sheet: Matched, position: number, result: StepResult, places: number[]): Edited {
    const step = position % this.#steps.length;
    const leader = leaderOf(this.#search.cells.leaders, position);
    const edited: Edited = this.#edited.get(leader) ?? {
      position,
      result: { ...result, text: ownCopy(result.text) },
      typed: [],
      isStale: false,
    };
    const { name, fields } = this.#steps[step] as StepLayout;
    const [shown, held] = [this.#cellsOf(step, edited.result), fields && answerIn(result)];
    for (const place of places) {
      const at = this.#columns.steps[step]?.values[place] as number;
      const where = { row: sheet.number, step: name, column: this.#search.table.columns[at] as string };
      const [before, after] = [cellText(shown[place]), ownCopy(normalText(cellText(sheet.cells[at])).trim())];
      const was = held ? held[fields?.[place] as string] : result.text;
      const read = hasLostCharacters(before, after)
        ? { fault: LOST_CHARACTERS }
        : this.#readerOf(step, place)(after, was);
      const other = edited.typed[place];
      if ("fault" in read) this.#found.problems.push({ code: "invalid_edit", ...where, message: read.fault });
      else if (other && stringifyJson(other.value) !== stringifyJson(read.value)) {
        const message = `It has ${excerpt(after)}, and row ${other.edit.row} has ${excerpt(other.edit.after)}. Both show one cell, as the rows of a group do. Make them the same, or change only one.`;
        this.#found.problems.push({ code: "conflicting_edits", ...where, message });
      } else if (!other && stringifyJson(read.value) !== stringifyJson(was)) {
        const edit = { key: ownCopy(this.#keyOf?.(sheet.row.cells) ?? ""), before, after, ...where };
        edited.typed[place] = { value: read.value, edit };
        this.#found.edits.push(edit);
        this.#edited.set(leader, edited);
      }
    }
    return edited;
  }

  /** The person who made an edit saw the row as the sheet has it. */
  #isOfOtherValues({ number, cells, row }: Matched, step: number, original: Cell[] | undefined): boolean {
    const { inputs } = this.#columns;
    const at = this.#sources[step]?.find((column) =>
      [row.cells, original ?? row.cells].every(
        (own) => !this.#isRetyped(cellText(own[column]), cellText(cells[inputs[column] as number])),
      ),
    );
    if (at === undefined) return false;
    this.#found.warnings.push({
      code: "stale_edit",
      row: number,
      step: this.#steps[step]?.name,
      column: this.#search.table.columns[inputs[at] as number],
      message:
        "The job's input has another value here, so this row's edit is taken as stale. Changes to the input's own columns are not imported.",
    });
    return true;
  }

  #isOfOtherResults({ number }: Matched, step: number, outdated: number[]): boolean {
    const input = this.#inputSteps[step]?.find((each) => outdated.includes(each));
    if (input === undefined) return false;
    const message = `The step reads "${this.#steps[input]?.name}", which has another value by now, so this row's edit is taken as stale.`;
    this.#found.warnings.push({ code: "stale_edit", row: number, step: this.#steps[step]?.name, message });
    return true;
  }

  async #originalsOf(indexes: number[]): Promise<Map<number, Cell[]>> {
    const input = inputRowsOf(this.#search.blobs, this.#search.cells.plan);
    const originals = new Map<number, Cell[]>();
    if (!input.hasOriginals) return originals;
    for await (const read of input.readOriginals([...new Set(indexes)].sort((a, b) => a - b)))
      for (const [at, cells] of read.rows.entries()) originals.set(read.indexes[at] as number, cells);
    return originals;
  }

  #warnOfReplaced({ number }: SheetRow, step: number, place: number): void {
    this.#found.warnings.push({
      code: "earlier_value",
      row: number,
      step: this.#steps[step]?.name,
      column: this.#search.table.columns[this.#columns.steps[step]?.values[place] as number],
      ...advise("The cell had this value before, and has another now, so it is not taken for an edit.", "import_as_is"),
    });
  }

  #readerOf(step: number, place: number): ValueReader {
    const at = this.#columns.steps[step]?.values[place] as number;
    if (!this.#readers.has(at)) {
      const { name, fields } = this.#steps[step] as StepLayout;
      const options = this.#search.cells.plan.layout.job.steps[name] as Step;
      this.#readers.set(
        at,
        fields
          ? fieldReader(
              options.schema as JsonObject,
              fields[place] as string,
              this.#search.table.detected.delimiter === ";",
            )
          : wholeValueReader(options),
      );
    }
    return this.#readers.get(at) as ValueReader;
  }

  #choiceOf(leader: number, { position, result, typed, isStale }: Edited): Choice {
    const { fields } = this.#steps[position % this.#steps.length] as StepLayout;
    const changes =
      fields && Object.fromEntries(typed.flatMap((each, place) => (each ? [[fields[place], each.value]] : [])));
    const value = editedValue(result, changes ?? (typed[0]?.value as string));
    return { position: leader, value, before: shownValue(this.#search.cells, position, result), isStale };
  }
}

const LOST_CHARACTERS =
  'It has "?" for characters that the file\'s encoding cannot hold. Save the sheet as .xlsx or as CSV UTF-8, from a copy that still has them.';
