import { TemplateError } from "../../../definition/template-error.ts";
import { createTemplates } from "../../../definition/templates.ts";
import { type Cell, cellText } from "../../formats/table.ts";
import { OPTIONAL_FACTS, type ResultLayout } from "../job-results.ts";
import type { RowReport } from "../output-check.ts";
import { joinedCells } from "./joined-rows.ts";
import type { OutputTemplate } from "./output-templates.ts";

/** Only a filter or a tag can refuse a value. */
export function canFail({ source }: OutputTemplate<unknown>): boolean {
  return /\||\{%/.test(source);
}

/** The cells that a row will have if each step that it takes part in succeeds. */
export function resultsAssumed(layout: ResultLayout): (cells: Cell[]) => Cell[] {
  const templates = createTemplates(layout.columns, () => {});
  const blank = { text: "", media: [], error: "", runId: "" };
  const assumers = layout.steps.map(({ name, fields, reads }) => {
    const runs = templates.condition((reads?.when.length ? undefined : layout.job.steps[name]?.when) ?? "true");
    const text = fields ? JSON.stringify(Object.fromEntries(fields.map((field) => [field, "1"]))) : "1";
    return (cells: Cell[]) =>
      passes(runs, cells) ? { ...blank, status: "done" as const, text } : { ...blank, status: "skipped" as const };
  });
  const optional = layout.steps.flatMap(() => OPTIONAL_FACTS.map(() => "1"));
  return (cells) =>
    joinedCells(layout, { cells, results: assumers.map((assume) => assume(cells)), optional }, () => "");
}

/** A step's own `when` that cannot be rendered is reported with the step. */
function passes(condition: (cells: Cell[]) => boolean, cells: Cell[]): boolean {
  try {
    return condition(cells);
  } catch (error) {
    if (error instanceof TemplateError) return false;
    throw error;
  }
}

/**
 * Renders a template before there are results, and gives nothing if that fails. Only what the row's own cells cause is
 * reported: a made-up result may not suit a filter that the real one will.
 */
export function tryTemplate<Value>(
  { columns }: ResultLayout,
  template: OutputTemplate<Value>,
  cells: Cell[],
  report: Pick<RowReport, "problem">,
): Value | undefined {
  try {
    return template.render(cells);
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    const column = columns.indexOf(error.column ?? "");
    if (template.steps.length === 0 || (column >= 0 && cellText(cells[column]) === error.text))
      report.problem(error.code, error.message, error.column);
    return undefined;
  }
}
