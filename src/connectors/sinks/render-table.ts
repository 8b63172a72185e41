import type { Output } from "../../definition/job-schema.ts";
import { isComputedColumn } from "../../definition/program/row-functions.ts";
import { fieldsOf } from "../../providers/replies/fields.ts";
import type { Cell, ColumnType, TableFormat } from "../formats/table.ts";
import { writeTable } from "../formats/write-table.ts";
import { isChosen, refuseProblems, renderOrWarn } from "./columns/chosen-rows.ts";
import { joinedCells, joinedColumns } from "./columns/joined-rows.ts";
import { compileOutput } from "./columns/output-templates.ts";
import { Replacer } from "./columns/replacer.ts";
import { valueColumns } from "./columns/result-columns.ts";
import type { JobResults, ResultRow } from "./job-results.ts";
import { MediaLocations, mediaOf } from "./media-locations.ts";
import type { OutputContext } from "./output-context.ts";
import type { OutputTally } from "./output-tally.ts";
import { groupedProductGuard } from "./shops/grouped-products.ts";

export function renderTable(
  results: JobResults,
  output: Output,
  format: TableFormat,
  context: OutputContext,
  tally: OutputTally,
): AsyncIterable<Uint8Array | string> {
  const isJson = format === "json" || format === "jsonl" || format === "parquet";
  const replacer = output.replace && new Replacer(results, output, isJson);
  const templates = replacer?.templates ?? compileOutput(results, output, isJson);
  refuseProblems(templates);
  const shape = output.columns && templates.columns;
  const stepsShown = replacer?.steps ?? shape?.flatMap(({ steps }) => steps);
  const locations = new MediaLocations(results.job, output.path, context);

  async function* tableChunks(): AsyncIterable<Cell[][]> {
    const sharesAnswer = replacer && (await groupedProductGuard(results, output));
    for await (const chunk of results.chunks()) {
      context.signal?.throwIfAborted();
      const rows = templates.when ? chunk.filter((row) => isChosen(results, templates, row, tally)) : chunk;
      const locate = await locations.publish(mediaOf(rows, stepsShown), false);
      tally.rows += rows.length;
      const originals = (await replacer?.originalsOf(rows, results.input)) ?? [];
      yield rows.map((row, at) => {
        if (replacer) {
          const cells = row.cells.slice(0, results.columns.length);
          if (sharesAnswer?.(row, tally)) return cells;
          for (const { column, value } of replacer.changesOf(row, originals[at] as ResultRow, locate, tally))
            cells[column] = value;
          return cells;
        }
        if (!shape) return joinedCells(results, row.optional ? { ...row, optional: undefined } : row, locate);
        const cells = joinedCells(results, row, locate);
        return shape.map((template) => renderOrWarn(template, cells, row, tally) ?? "");
      });
    }
  }

  const written = new Map(isJson ? [] : Object.entries(results.writtenHeaders));
  const all = replacer ? results.columns : joinedColumns(results);
  const shown = <Item>(items: Item[]): Item[] => items.filter((_, at) => !isComputedColumn(all[at] ?? ""));
  const columns = shown(all);
  async function* shownChunks(): AsyncIterable<Cell[][]> {
    for await (const rows of tableChunks()) yield shape || columns.length === all.length ? rows : rows.map(shown);
  }
  const header = shape?.map(({ name }) => name) ?? columns.map((name) => written.get(name) ?? name);
  return writeTable(format, header, shownChunks(), {
    delimiter: format === "csv" && results.detected.format === "csv" ? results.detected.delimiter : undefined,
    types: format === "parquet" && !shape ? typesOf(results, header, replacer !== undefined) : undefined,
    rawCells: output.raw_cells || context.rawCells,
    onGuarded: (count) => {
      tally.guardedCells += count;
    },
  });
}

/** The types that the input and the steps' schemas give the columns. A template may put anything in a column. */
function typesOf(
  { detected, steps, job }: JobResults,
  columns: string[],
  isReplaced: boolean,
): (ColumnType | undefined)[] {
  const known = new Map<string, unknown>(isReplaced ? [] : Object.entries(detected.types ?? {}));
  for (const step of steps) {
    const { properties } = fieldsOf(job.steps[step.name]?.schema);
    for (const [at, field] of step.fields?.entries() ?? [])
      known.set(valueColumns(step)[at] as string, fieldsOf(fieldsOf(properties)[field]).type);
  }
  return columns.map((name) => (["boolean", "integer", "number"] as const).find((type) => type === known.get(name)));
}
