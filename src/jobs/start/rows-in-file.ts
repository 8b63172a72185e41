import type { Blobs } from "../../blobs/blobs.ts";
import type { Cells } from "../../cells/cells.ts";
import { namingsOf } from "../../cells/decisions/row-names.ts";
import { type Matching, matchRows } from "../../cells/import/match-rows.ts";
import { namingColumns } from "../../cells/import/naming-columns.ts";
import { expectedColumns, sheetColumns } from "../../cells/import/sheet-columns.ts";
import { inputFile, inspectFile } from "../../connectors/formats/input-file.ts";
import { openTable } from "../../connectors/formats/open-table.ts";
import { cellText, type Table } from "../../connectors/formats/table.ts";
import { openTextFile } from "../../connectors/formats/text-file.ts";
import { listedColumns, nameReader } from "../../connectors/sinks/columns/row-key.ts";
import { ColumnNames } from "../../definition/column-names.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";

/** A line as a spreadsheet writes a cell that has a comma or a quote in it. */
const QUOTED = /^"(.*)"$/;

/**
 * The rows that a file chooses: by index for a table of the job's rows, and otherwise by name, from the columns of its
 * key or groups or else one a line. Rows that a filter hides are not chosen.
 */
export async function rowsInFile(blobs: Blobs, cells: Cells, path: string): Promise<(number | string)[]> {
  const { layout } = cells.plan;
  const { job, columns } = layout;
  const ways = [job.key, ...Object.values(job.steps).map(({ group_by }) => group_by)].map((parts) =>
    listedColumns(parts, columns),
  );
  const isTable = !["text", "json"].includes(await inspectFile(path));
  const options = { expectedColumns: [...ways.flat(), ...expectedColumns(layout)], skipsHiddenRows: true };
  const table = await openTable(path, options).catch((error: unknown) => {
    if (isTable || !(error instanceof RowmillError)) throw error;
  });
  const header = new ColumnNames(table?.columns ?? []);
  const parts = ways.find((each) => each.length > 0 && each.every((name) => header.matches(name).length === 1));
  const { inputs } = sheetColumns(layout, table?.columns ?? []);
  const naming = namingColumns(layout, await namingsOf(blobs, cells.plan), inputs);
  const isOfGroups = parts && (job.key !== undefined || naming.names.length <= parts.length);
  let listed: (number | string)[];
  if (table && (naming.areFirm || (!isOfGroups && naming.names.length > 0)))
    listed = await indexesInTable({ blobs, cells, table, inputs, ...naming }, path);
  else {
    const names = table && (parts || isTable) ? await namesInTable(table, parts) : await linesIn(path);
    listed = names.filter((name) => !/^\|*$/.test(name));
  }
  if (listed.length > 0) return listed;
  throw new RowmillError("empty_file", `${path} names no row. Give it one key on each line.`);
}

/** As an import finds them, so a key that a spreadsheet has retyped is found too. */
async function indexesInTable(sheet: Omit<Matching, "differences" | "leaveOut">, path: string): Promise<number[]> {
  const matching: Matching = {
    ...sheet,
    // Never 0, so that a row which could be any of several is told by its results or not at all.
    differences: ({ cells }, { results }) => 1 + results.filter(({ text }) => !cells.includes(text)).length,
    leaveOut({ code, row, message }, isBlank) {
      if (!isBlank) throw new RowmillError(code, `${path}, row ${row}: ${message}`);
    },
  };
  const indexes: number[] = [];
  for await (const rows of matchRows(matching, sheet.table.chunks)) for (const { row } of rows) indexes.push(row.index);
  return indexes;
}

async function namesInTable({ columns, chunks }: Table, parts: string[] | undefined): Promise<string[]> {
  const nameOf = nameReader(columns, parts);
  const names = nameOf ? [] : columns.slice(0, 1);
  for await (const { rows } of chunks)
    for (const cells of rows) names.push(nameOf?.(cells) ?? cellText(cells[0]).trim());
  return names;
}

async function linesIn(path: string): Promise<string[]> {
  const pieces: string[] = [];
  const whole = { heldCharacters: 0, feed: (piece: string): void => void pieces.push(piece), take: (): void => {} };
  for await (const _ of (await openTextFile(inputFile(path))).split(whole));
  return pieces
    .join("")
    .split(/[\r\n]+/)
    .map((line) => line.trim().replace(QUOTED, (_, inner: string) => inner.replaceAll('""', '"').trim()));
}
