import { BlobRanges } from "../blobs/blob-ranges.ts";
import type { Blobs } from "../blobs/blobs.ts";
import type { ResultRow, StepResult } from "../connectors/sinks/job-results.ts";
import { checkNames } from "../definition/checks/check-names.ts";
import { StepGraph } from "../plan/pipeline/step-graph.ts";
import { State } from "../plan/requests/request-states.ts";
import { leaderOf } from "../plan/snapshot/row-identities.ts";
import type { Cells } from "./cells.ts";
import { valuesOf } from "./decisions/cell-decisions.ts";
import type { CellValue } from "./decisions/decision-store.ts";

/**
 * For each row, how it would look with the values that its cells may have shown and must show no more: answers that
 * now fail a check, what later steps made from those, and edits that were taken back.
 */
export async function withdrawnRows(blobs: Blobs, cells: Cells, rows: ResultRow[]): Promise<ResultRow[][]> {
  const { plan, states, pins, leaders } = cells;
  const requests = rows.map(({ index, results }) =>
    results.map((_, step) => withdrawnAnswers(cells, index * results.length + step)),
  );
  const ranges = new BlobRanges(blobs);
  const answers = await states.readAnswers(ranges, requests.flat(2)).finally(() => ranges.close());
  const forms: ResultRow[][] = [];
  for (const [nth, row] of rows.entries()) {
    const values: CellValue[][] = [];
    for (const [step, { status }] of row.results.entries()) {
      const pin = pins?.at(leaderOf(leaders, row.index * plan.layout.steps.length + step));
      const edits = status !== "done" && pin?.has("isLifted") && pin.has("isEdited") ? [pin] : [];
      const answered = (requests[nth]?.[step] ?? []).flatMap((request) => {
        const value = answers.get(request);
        return value ? { text: states.textOf(request, value), media: value.media ?? [], runId: "" } : [];
      });
      values.push(edits.length > 0 ? [...answered, ...(await valuesOf(blobs, cells, edits))] : answered);
    }
    const formAt = (at: number): ResultRow => ({
      ...row,
      results: row.results.map((result, step): StepResult => {
        const value = values[step]?.[at] ?? values[step]?.[0];
        return value ? { ...value, status: "done", error: "" } : result;
      }),
    });
    forms.push(Array.from({ length: Math.max(...values.map(({ length }) => length)) }, (_, at) => formAt(at)));
  }
  return forms;
}

function withdrawnAnswers(cells: Cells, position: number): number[] {
  const { plan, states } = cells;
  const { status } = cells.resolve(position);
  if (status !== "failed" && status !== "blocked") return [];
  const answered = plan.chains.of(position).filter((request) => states.stateAt(request) === State.done);
  const step = position % plan.layout.steps.length;
  const boughtAt = (request: number): number => states.manifest.get(states.ownerOf(request));
  if (status === "failed") {
    // What only one output cannot take is still good for the others.
    const own = ["schema", ...checkNames(plan.layout.job.steps[plan.layout.steps[step]?.name ?? ""]?.checks ?? [])];
    const hasRejected = (request: number): boolean =>
      own.includes(cells.failedCheck(position, request)?.check ?? "") ||
      (cells.followUps?.objectionTo(position, request) ?? -1) >= 0;
    return answered.filter(hasRejected);
  }
  // An answer that is older than the input's rejected one was made from a good one.
  const inputs = StepGraph.of(plan.layout).inputs[step] ?? [];
  const since = Math.min(...inputs.flatMap((input) => withdrawnAnswers(cells, position - step + input)).map(boughtAt));
  return answered.filter((request) => boughtAt(request) > since);
}
