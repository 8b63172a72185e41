import { existsSync } from "node:fs";
import type { Blobs } from "../../blobs/blobs.ts";
import { columnsRead } from "../../cells/carry/basis.ts";
import { isBlankLabel, LabelIndex } from "../../cells/carry/labels.ts";
import { RowLabels } from "../../cells/carry/row-labels.ts";
import { Cause, type Changes, WAS_DONE } from "../../cells/changes.ts";
import type { Selection } from "../../cells/selection.ts";
import { openTable } from "../../connectors/formats/open-table.ts";
import { type Cell, cellText } from "../../connectors/formats/table.ts";
import { joinedColumns } from "../../connectors/sinks/columns/joined-rows.ts";
import { listedColumns } from "../../connectors/sinks/columns/row-key.ts";
import { isFeed, outputFormat } from "../../connectors/sinks/output-format.ts";
import type { Output } from "../../definition/job-schema.ts";
import { keyCandidates } from "../../init/survey-table.ts";
import { WordList } from "../../memory/digests.ts";
import { StepGraph } from "../../plan/pipeline/step-graph.ts";
import { State } from "../../plan/requests/request-states.ts";
import { storedRows } from "../../plan/snapshot/stored-rows.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";

/**
 * How many of the new cells that a run would buy are done already, going by a table that it would write over. Rows
 * are compared by the columns that their step reads, as far as the table has them, and by what names them.
 */
export async function shownAsDone(
  blobs: Blobs,
  { plan, cells: jobCells }: Selection,
  output: Output,
  changes: Changes | "first",
): Promise<number> {
  const { layout } = plan;
  const graph = StepGraph.of(layout);
  const format = outputFormat(output);
  if (isFeed(format) || format === "report" || plan.readyMade || !existsSync(output.path)) return 0;
  const isToBuy = (position: number): boolean =>
    jobCells.resolve(position).latest === State.pending &&
    (changes === "first" || ((changes.causes[position] as number) & ~WAS_DONE) === Cause.newRow);
  const [shown, planned] = [new RowLabels(), new RowLabels()];
  try {
    const table = await openTable(output.path, { expectedColumns: joinedColumns(layout) });
    shown.useColumns(table.columns);
    planned.useColumns(layout.columns);
    const key = listedColumns(layout.job.key, layout.columns);
    const name =
      key.length > 0
        ? key
        : keyCandidates(layout.columns)
            .slice(0, 1)
            .map((column) => layout.columns[column] as string);
    const byName = { shown: shown.byName(name), planned: planned.byName(name) };
    const steps = Object.entries(layout.job.steps).map(([stepName, step], nth) => {
      const read = graph.isLater(nth) ? graph.sourceColumns(nth) : columnsRead(step, layout.columns);
      const columns = read.filter((column) => shown.indexOf(column) >= 0);
      return {
        status: shown.indexOf(`${stepName}_status`),
        isDone: new WordList(),
        shown: shown.byValues(columns),
        planned: planned.byValues(columns),
        hasColumns: columns.length > 0,
      };
    });
    let rows = 0;
    for await (const chunk of table.chunks) {
      for (const cells of chunk.rows) {
        shown.set(rows++, cells.map(withoutGuard));
        for (const { status, isDone } of steps) isDone.push(Number(cells[status] === "done"));
      }
    }
    for await (const stored of storedRows(blobs, plan))
      for (const [at, index] of stored.indexes.entries())
        planned.set(index, (stored.rows[at] as Cell[]).map(withoutGuard));

    let count = 0;
    const cells = new Uint32Array(plan.rowCount).map((_, row) => row);
    for (const [nth, step] of steps.entries()) {
      // A table that lacks the columns says only that some job has run, which is news to a ledger that has none.
      const ways = step.hasColumns || changes === "first" ? [step] : [];
      // Without a key, what looks like an id may only number the rows of a job that goes on.
      const counts = [...ways, ...(key.length > 0 || changes === "first" ? [byName] : [])].map((way) => {
        const index = new LabelIndex(
          way.shown,
          rows,
          (row) => step.isDone.at(row) === 1 && !isBlankLabel(way.shown, row),
        );
        // Among rows that are alike, those that the ledger has are the ones that the table shows.
        for (const row of cells) if (!isToBuy(row * steps.length + nth)) index.take(way.planned, row);
        return cells.filter((row) => isToBuy(row * steps.length + nth) && index.take(way.planned, row) >= 0).length;
      });
      count += Math.max(0, ...counts);
    }
    return count;
  } catch (error) {
    // What cannot be read as a table shows nothing.
    if (error instanceof RowmillError) return 0;
    throw error;
  }
}

function withoutGuard(cell: Cell): Cell {
  return cellText(cell).replace(/^'/, "");
}
