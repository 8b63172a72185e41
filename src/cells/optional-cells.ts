import type { Cell } from "../connectors/formats/table.ts";
import { jsonCell } from "../connectors/sinks/columns/result-columns.ts";
import type { OptionalColumn, OptionalFact, ResultRow } from "../connectors/sinks/job-results.ts";
import { routeOf } from "../plan/plan.ts";
import type { Cells } from "./cells.ts";

interface Subject {
  cells: Cells;
  position: number;
}

const FACTS: Record<OptionalFact, (subject: Subject) => Cell> = {
  model({ cells, position }) {
    const { status, request } = cells.resolve(position);
    return status === "done" ? routeOf(cells.plan, request).lane.model : "";
  },
  edited: ({ cells, position }) => jsonCell(cells.resolve(position).pin?.entry.value.isEdited ?? false),
  approved: ({ cells, position }) => jsonCell(cells.pinAt(position)?.kind === "approval"),
  stale: ({ cells, position }) => jsonCell(cells.pinAt(position)?.stale !== undefined),
};

/** Gives each row a cell for each of `columns`. */
export async function withOptionalCells(
  cells: Cells,
  rows: ResultRow[],
  columns: OptionalColumn[],
): Promise<ResultRow[]> {
  const width = cells.plan.layout.steps.length;
  return rows.map((row) => ({
    ...row,
    optional: columns.map(({ step, fact }) => FACTS[fact]({ cells, position: row.index * width + step })),
  }));
}
