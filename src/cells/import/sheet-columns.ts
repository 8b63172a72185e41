import { joinedColumns } from "../../connectors/sinks/columns/joined-rows.ts";
import { compileOutput } from "../../connectors/sinks/columns/output-templates.ts";
import { resultColumns, valueColumns } from "../../connectors/sinks/columns/result-columns.ts";
import type { ResultLayout } from "../../connectors/sinks/job-results.ts";
import { isFeed, isShop } from "../../connectors/sinks/output-format.ts";
import { ColumnNames, foldName } from "../../definition/column-names.ts";

/** Where an edited sheet has the job's columns. Each number is a column of the sheet, or -1. */
export interface SheetColumns {
  /** For each of the input's. */
  inputs: number[];
  /** For each step: its fields, or its one value, and its status. */
  steps: { values: number[]; status: number }[];
  /** Those that a template made from a result, and so cannot be taken back. */
  derived: string[];
}

/** A template that is one column, and nothing else. */
const BARE_TAG = /^\{\{[^{}|]*\}\}$/;

/** For each table that the job can write: its header, and for each name the one of `joinedColumns` that it holds. */
function tablesOf(layout: ResultLayout): { name: string; holds: number; isDerived: boolean }[][] {
  const shaped = (layout.job.outputs ?? []).filter(
    ({ columns, format }) => columns && !isFeed(format) && !isShop(format),
  );
  return [
    ...shaped.map((output) =>
      compileOutput(layout, output).columns.map(({ name, source, columns, madeBy }) => {
        const isBare = BARE_TAG.test(source.trim()) && columns.length === 1;
        return { name, holds: isBare ? (columns[0] as number) : -1, isDerived: !isBare && madeBy.length > 0 };
      }),
    ),
    joinedColumns(layout).map((name, holds) => ({ name, holds, isDerived: false })),
  ];
}

/** The names by which a sheet's header is found. */
export function expectedColumns(layout: ResultLayout): string[] {
  return tablesOf(layout).flatMap((table) => table.map(({ name }) => name));
}

/** The columns of a step that a person can type a value in. A picture or a vector is not typed. */
export function editableColumns(step: ResultLayout["steps"][number]): string[] {
  return step.fields || step.yields === "text" ? valueColumns(step).slice(0, step.fields?.length ?? 1) : [];
}

/** The sheet is taken for the one of the job's tables with which it shares the most columns. */
export function sheetColumns(layout: ResultLayout, header: string[]): SheetColumns {
  const names = new ColumnNames(header);
  const placeOf = (name: string): number => names.matches(name)[0] ?? -1;
  const shared = tablesOf(layout).map((table) => table.filter(({ name }) => placeOf(name) >= 0));
  const table = shared.reduce((best, each) => (each.length > best.length ? each : best));
  const holding = (column: number): number => {
    const found = table.find(({ holds }) => holds === column);
    return found ? placeOf(found.name) : -1;
  };
  let next = layout.columns.length;
  const steps = layout.steps.map((step) => {
    const own = new Map(resultColumns(step).map((name) => [foldName(name), holding(next++)]));
    const at = (name: string): number => own.get(foldName(name)) ?? -1;
    return { values: editableColumns(step).map(at), status: at(`${step.name}_status`) };
  });
  return {
    inputs: layout.columns.map((_, column) => holding(column)),
    steps,
    derived: table.flatMap(({ name, isDerived }) => (isDerived ? name : [])),
  };
}
