import { isComputedColumn } from "../../../definition/program/row-functions.ts";
import type { Json } from "../../../json/json.ts";
import { parseJson } from "../../../json/parse-json.ts";
import type { Cell } from "../../formats/table.ts";
import { cellText } from "../../formats/table.ts";
import { parseRecord } from "../../sources/ready-records.ts";
import type { ResultLayout, ResultRow, StepLayout, StepResult } from "../job-results.ts";
import { type LocateMedia, namedResultCells, pushResultCells, resultColumns } from "./result-columns.ts";

/** The input's columns, then each step's. */
export function joinedColumns(layout: ResultLayout): string[] {
  return [...inputColumns(layout), ...layout.steps.flatMap(resultColumns)];
}

/**
 * The input's columns as outputs name them. If the input is one of our own outputs, with the status and error of a
 * step of the same name, the earlier results stay as `previous_<column>`, or `previous2_<column>` if that is taken.
 */
export function inputColumns({ columns, steps }: ResultLayout): string[] {
  const rerun = steps.filter(({ name }) => columns.includes(`${name}_status`) && columns.includes(`${name}_error`));
  if (rerun.length === 0) return columns;
  const clashing = rerun.flatMap(resultColumns).filter((column) => columns.includes(column));
  let prefix = "previous_";
  for (let nth = 2; clashing.some((column) => columns.includes(prefix + column)); nth++) prefix = `previous${nth}_`;
  return columns.map((column) => (clashing.includes(column) ? prefix + column : column));
}

/** A cell for each of `joinedColumns`, and then the row's optional ones. */
export function joinedCells(
  { columns, steps, detected }: ResultLayout,
  { cells, results, optional }: Pick<ResultRow, "cells" | "results" | "optional">,
  locate: LocateMedia,
): Cell[] {
  const joined = cells.slice(0, columns.length);
  // A JSON row lacks the keys that it never had; a spreadsheet's short row has empty cells.
  while (joined.length < columns.length) joined.push(detected.format.startsWith("json") ? undefined : "");
  for (let step = 0; step < steps.length; step++) {
    pushResultCells(joined, steps[step] as StepLayout, results[step] as StepResult, locate);
  }
  if (optional) joined.push(...optional);
  return joined;
}

/** Cells as a program reads them. */
export function namedCells(columns: string[], cells: Cell[]): Record<string, Json> {
  const row: Record<string, Json> = {};
  columns.forEach((name, column) => {
    const cell = cells[column];
    if (cell !== undefined && !isComputedColumn(name))
      row[name] = typeof cell === "string" ? cell : parseJson(cell.text);
  });
  return row;
}

/** What a step has made for a row that is done, in one value. */
export function wholeAnswer({ steps, job }: ResultLayout, at: number, result: StepResult, locate: LocateMedia): Json {
  const step = steps[at] as StepLayout;
  const cell = namedResultCells({ ...step, fields: undefined }, result, locate)[step.name];
  const isJson = typeof cell !== "string" || step.yields === "files" || job.steps[step.name]?.schema !== undefined;
  // A tool call, or a run that made only files, is done without being JSON.
  const parsed = isJson ? parseRecord(cellText(cell)) : cell;
  return parsed instanceof SyntaxError ? cellText(cell) : parsed;
}
