import type { Output } from "../../../definition/job-schema.ts";
import { createTemplates } from "../../../definition/templates.ts";
import type { Problem } from "../../../problems/problem.ts";
import type { Cell } from "../../formats/table.ts";
import type { ResultLayout } from "../job-results.ts";
import { joinedColumns } from "./joined-rows.ts";
import { optionalColumnsIn } from "./optional-columns.ts";
import { jsonCell, resultColumns, valueColumns } from "./result-columns.ts";

/** A template over the cells of `joinedColumns`. Rendering may throw `TemplateError`. */
export interface OutputTemplate<Value> {
  source: string;
  render(cells: Cell[]): Value;
  /** The positions of the columns that it reads, and of the steps that some of them belong to. */
  columns: number[];
  steps: number[];
  /** The same, for the columns that hold what a step made, and not its status or error. */
  madeColumns: number[];
  madeBy: number[];
}

export interface OutputTemplates {
  when?: OutputTemplate<boolean>;
  columns: (OutputTemplate<Cell> & { name: string })[];
  replace: OutputTemplates["columns"];
  problems: Problem[];
  /** The steps whose columns a template, or one tag of it, reads. */
  stepsIn(source: string): number[];
}

/** With `typed`, filters such as `number` give JSON values. */
export function compileOutput(layout: ResultLayout, output: Output, typed = false): OutputTemplates {
  const problems: Problem[] = [];
  const optional = optionalColumnsIn(layout, output);
  const names = [...joinedColumns(layout), ...optional.map(({ name }) => name)];
  const owners = layout.steps.flatMap((step, position) => resultColumns(step).map(() => position));
  owners.push(...optional.map(({ step }) => step));
  const made = layout.steps.map((step) => valueColumns(step).map((name) => names.indexOf(name)));
  const templates = createTemplates(names, (problem) => problems.push(problem));

  function columnsIn(source: string): number[] {
    return templates.columnsIn(source).map((name) => names.indexOf(name));
  }

  function stepsIn(source: string): number[] {
    return [...new Set(columnsIn(source).flatMap((column) => owners[column - layout.columns.length] ?? []))];
  }

  function describe<Value>(source: string, render: (cells: Cell[]) => Value): OutputTemplate<Value> {
    const columns = columnsIn(source);
    const madeColumns = columns.filter((column) => made.flat().includes(column));
    const madeBy = made.flatMap((own, step) => (own.some((column) => madeColumns.includes(column)) ? step : []));
    return { source, render, columns, steps: stepsIn(source), madeColumns, madeBy };
  }

  function named(sources: Record<string, string> = {}): OutputTemplates["columns"] {
    return Object.entries(sources).map(([name, source]) => ({ name, ...describe(source, cellRenderer(source)) }));
  }

  function cellRenderer(source: string): (cells: Cell[]) => Cell {
    if (!typed) return templates.text(source);
    const render = templates.value(source, { dropBlank: false });
    return (cells) => jsonCell(render(cells));
  }

  return {
    when: output.when === undefined ? undefined : describe(output.when, templates.condition(output.when)),
    columns: named(output.columns),
    replace: named(output.replace),
    problems,
    stepsIn,
  };
}
