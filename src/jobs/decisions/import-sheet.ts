import type { EditSearch, FoundEdits } from "../../cells/import/find-edits.ts";
import { type Edit, findEdits } from "../../cells/import/find-edits.ts";
import { expectedColumns } from "../../cells/import/sheet-columns.ts";
import { type InputFile, inputFile } from "../../connectors/formats/input-file.ts";
import { openTable } from "../../connectors/formats/open-table.ts";
import type { ReadOptions } from "../../connectors/formats/table.ts";
import type { Output } from "../../definition/job-schema.ts";
import { plural } from "../../problems/format-amounts.ts";
import type { Problem } from "../../problems/problem.ts";
import { advise } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { type Deciding, decide } from "./decide.ts";

export interface SheetOptions extends ReadOptions {
  /** Pin the changes without asking. */
  yes?: boolean;
  /** Only find them. */
  dryRun?: boolean;
  /** Take a value that its cell has had before for an edit too. */
  asIs?: boolean;
  /** Is shown the changes, before any question. */
  onFound?(changes: SheetChanges): void;
  confirm?(changes: SheetChanges): boolean | Promise<boolean>;
}

export interface SheetChanges {
  /** Those of the file. */
  rows: number;
  edits: Edit[];
  /** Such as rows that were left out. `row` is the file's. */
  warnings: Problem[];
}

export interface SheetImported extends SheetChanges {
  /** The cells that were pinned. A group counts once, and so do several fields of one answer. */
  cells: number;
}

/** Pins all of a sheet's edits, or none. `outputs` are further tables that the sheet may be. */
export async function importSheet(
  deciding: Deciding,
  file: string | InputFile,
  options: SheetOptions,
  outputs: Output[] = [],
): Promise<SheetImported> {
  const { name } = inputFile(file);
  let changes: SheetChanges = { rows: 0, edits: [], warnings: [] };
  const count = await decide(deciding, "edit", async (cells, setup) => {
    const {
      choices,
      problems,
      differing: _,
      ...found
    } = await compareSheet({ blobs: deciding.ledger.blobs, cells, setup }, file, options, outputs);
    const [first] = problems;
    if (first) {
      const place = `row ${first.row}${first.column ? `, column "${first.column}"` : ""}`;
      const message = `${name} has ${plural(problems.length, "problem")}, so nothing was pinned. In ${place}: ${first.message}`;
      throw new RowmillError(first.code, message, problems);
    }
    changes = found;
    options.onFound?.(changes);
    if (options.dryRun || choices.length === 0) return [];
    if (options.yes || (await options.confirm?.(changes))) return [choices];
    if (options.confirm) throw new RowmillError("declined", "Nothing was pinned.");
    const fact = `This would pin ${plural(changes.edits.length, "edit")}. Nothing was pinned.`;
    throw new RowmillError("needs_consent", advise(fact, "give_yes"));
  });
  return { ...changes, cells: count };
}

export async function compareSheet(
  job: Pick<EditSearch, "blobs" | "cells" | "setup">,
  file: string | InputFile,
  { encoding, delimiter, sheet, headerRow, asIs = false }: SheetOptions,
  outputs: Output[],
): Promise<FoundEdits> {
  const planned = job.cells.plan.layout;
  const layout = { ...planned, job: { ...planned.job, outputs: [...outputs, ...(planned.job.outputs ?? [])] } };
  const table = await openTable(file, {
    encoding,
    delimiter,
    sheet,
    headerRow,
    expectedColumns: expectedColumns(layout),
  });
  return findEdits({ ...job, layout, table, name: inputFile(file).name, asIs });
}
