import { inputFile, inspectFile } from "../../connectors/formats/input-file.ts";
import { openTable } from "../../connectors/formats/open-table.ts";
import { cellText, type Table } from "../../connectors/formats/table.ts";
import { openTextFile } from "../../connectors/formats/text-file.ts";
import { listedColumns, nameReader } from "../../connectors/sinks/columns/row-key.ts";
import type { ResultLayout } from "../../connectors/sinks/job-results.ts";
import { ColumnNames } from "../../definition/column-names.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";

/** A line as a spreadsheet writes a cell that has a comma or a quote in it. */
const QUOTED = /^"(.*)"$/;

/** The rows that a file names: in the columns of the job's key or groups, if it has their header, or else one a line. */
export async function rowsInFile(path: string, { job, columns }: ResultLayout): Promise<string[]> {
  const ways = [job.key, ...Object.values(job.steps).map(({ group_by }) => group_by)].map((parts) =>
    listedColumns(parts, columns),
  );
  const isTable = !["text", "json"].includes(await inspectFile(path));
  const table = await openTable(path, { expectedColumns: ways.flat() }).catch((error: unknown) => {
    if (isTable || !(error instanceof RowmillError)) throw error;
  });
  const header = new ColumnNames(table?.columns ?? []);
  const parts = ways.find((each) => each.length > 0 && each.every((name) => header.matches(name).length === 1));
  const names = table && (parts || isTable) ? await namesInTable(table, parts) : await linesIn(path);
  const listed = names.filter((name) => !/^\|*$/.test(name));
  if (listed.length > 0) return listed;
  throw new RowmillError("empty_file", `${path} names no row. Give it one key on each line.`);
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
