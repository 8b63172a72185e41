import { ScratchBlobs } from "../blobs/scratch-blobs.ts";
import type { JobResults, ResultRow } from "../connectors/sinks/job-results.ts";
import { jobTotals } from "../ledger/batches/totals.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { inputRowsOf } from "./input-rows.ts";
import { withOptionalCells } from "./optional-cells.ts";
import { caughtUp } from "./pipeline/catch-up.ts";
import { readResults } from "./result-reader.ts";
import type { Selection } from "./selection.ts";

/**
 * The selected rows of a job, with their results. For a sample, an index that is asked for counts the sample's rows,
 * but a row's own `index` is its place in the plan.
 */
export async function openResults(ledger: Ledger, name: string, stored: Selection): Promise<JobResults> {
  const scratch = new ScratchBlobs(ledger.blobs);
  const selection = await caughtUp(name, ledger, stored, scratch).finally(() => scratch.discard());
  const { cells, rows } = selection;
  const { layout } = cells.plan;
  const { counts, groupedCounts, stepCounts, errors } = selection.tally();
  const inPlan = (index: number): number => rows?.[index] ?? index;
  return {
    ...layout,
    counts,
    groupedCounts,
    stepCounts,
    errors,
    name,
    rowCount: selection.rowCount,
    input: inputRowsOf(ledger.blobs, cells.plan),
    spentUsd: (await jobTotals(ledger.db, name)).spentMicroUsd / 1e6,
    statusAt: (index, step) => cells.resolve(inPlan(index) * layout.steps.length + step).status,
    chunks: (indexes) => readResults(ledger.blobs, cells, indexes?.map(inPlan) ?? rows),
    withOptional: (piece, columns) => withOptionalCells(ledger, cells, piece, columns),
    withdrawn: async (piece) => (await import("./withdrawn.ts")).withdrawnRows(ledger.blobs, cells, piece),
    findDamage: () => cells.states.findDamage(layout.resultLines),
    damageChanges: () => cells.states.damageChanges,
    async rowsAt(indexes: number[]): Promise<ResultRow[]> {
      const found: ResultRow[] = [];
      for await (const piece of readResults(ledger.blobs, cells, indexes.map(inPlan))) found.push(...piece);
      return found;
    },
  };
}
