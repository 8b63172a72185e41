import { didYouMean } from "../../../problems/did-you-mean.ts";
import type { Problem } from "../../../problems/problem.ts";
import { advise } from "../../../problems/remedies.ts";
import { RowmillError } from "../../../problems/rowmill-error.ts";
import { findHeader } from "../find-header.ts";
import { type GridChunk, sampleOf, tableOfGrid } from "../grid-table.ts";
import { emptyFile, type InputFile } from "../input-file.ts";
import type { OpenOptions, Table } from "../table.ts";
import { sheetRows } from "./sheet-rows.ts";
import { openWorkbook, type Sheet } from "./workbook.ts";

const MAX_SHEETS_COMPARED = 50;

/** Without `sheet`, reads the visible sheet that has most of the expected columns, or the first that has anything. */
export async function readXlsx(file: InputFile, options: OpenOptions): Promise<Table> {
  const workbook = await openWorkbook(file);
  const placeOf = (sheet: Sheet) => `${file.name}, sheet "${sheet.name}"`;
  const candidates =
    options.sheet === undefined
      ? workbook.sheets.filter(({ isHidden }) => !isHidden).slice(0, MAX_SHEETS_COMPARED)
      : [sheetNamed(options.sheet, workbook.sheets, file.name)];

  const filled: Sheet[] = [];
  const sizes = new Map<Sheet, number>();
  let best: { sheet: Sheet; sample: GridChunk; rank: number } | undefined;
  for (const sheet of candidates) {
    const sample = await sampleOf(sheetRows(workbook, sheet, placeOf(sheet), [], options), options.headerRow);
    if (sample.rows.length > 0) filled.push(sheet);
    sizes.set(sheet, sample.rows.flat().length);
    const { matches } = findHeader(sample.rows, options.expectedColumns);
    // A cover sheet is a few lines in one column.
    const isTable = sample.rows.length > 1 && sample.rows.some((row) => row.length > 1);
    const rank = sample.rows.length === 0 ? -1 : matches * 2 + Number(isTable);
    if (best === undefined || rank > best.rank) best = { sheet, sample, rank };
  }
  if (best === undefined) throw emptyFile(file.name);
  const { sheet, sample } = best;
  const name = placeOf(sheet);
  if (filled.length === 0 && options.headerRow === undefined) {
    const hidden = options.sheet === undefined ? workbook.sheets.filter(({ isHidden }) => isHidden) : [];
    if (hidden.length === 0) throw emptyFile(name);
    throw new RowmillError(
      "empty_file",
      advise(`${name} is empty. The hidden sheets are ${listed(hidden)}.`, "set_sheet"),
    );
  }

  const warnings: Problem[] = [];
  if (filled.length > 1) {
    const others = listed(filled.filter((other) => other !== sheet));
    warnings.push({ code: "other_sheets", ...advise(`Only "${sheet.name}" is read, and not ${others}.`, "set_sheet") });
  }
  const read = () => sheetRows(workbook, sheet, name, warnings, options);
  const table = tableOfGrid({ name, detected: { format: "xlsx", sheet: sheet.name }, sample, warnings, read }, options);
  const visible = workbook.sheets.filter(({ isHidden }) => !isHidden);
  table.sheets = visible.sort((a, b) => (sizes.get(b) ?? 0) - (sizes.get(a) ?? 0)).map((each) => each.name);
  return table;
}

/** By its name, in any case, or by its position from 1. */
function sheetNamed(wanted: string, sheets: Sheet[], fileName: string): Sheet {
  const sheet =
    sheets.find(({ name }) => name === wanted) ??
    sheets.find(({ name }) => name.trim().toLowerCase() === wanted.trim().toLowerCase()) ??
    sheets[Number(wanted) - 1];
  if (sheet) return sheet;
  const names = sheets.map(({ name }) => name);
  throw new RowmillError(
    "sheet_not_found",
    `${fileName} has no sheet "${wanted}". It has ${listed(sheets)}.${didYouMean(wanted, names)}`,
  );
}

function listed(sheets: Sheet[]): string {
  return sheets.map(({ name }) => `"${name}"`).join(", ");
}
