import type { Cell } from "../../formats/table.ts";
import type { ResultLayout, ResultRow, StepLayout, StepResult } from "../job-results.ts";
import { type LocateMedia, pushResultCells, resultColumns } from "./result-columns.ts";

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
