import type { Cell } from "../connectors/formats/table.ts";
import { jsonCell } from "../connectors/sinks/columns/result-columns.ts";
import type { OptionalColumn, OptionalFact, ResultRow } from "../connectors/sinks/job-results.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { cellCount, routeOf } from "../plan/plan.ts";
import type { Cells } from "./cells.ts";
import { type Receipt, readReceipts, requestsOf, shownRequest, sumOf, usdOf } from "./receipts.ts";

interface Subject {
  cells: Cells;
  position: number;
  /** Empty unless the fact is one of `FROM_RECEIPTS`. */
  receipts: Map<number, Receipt>;
}

const FACTS: Record<OptionalFact, (subject: Subject) => Cell> = {
  model({ cells, position }) {
    const request = shownRequest(cells, position);
    return request >= 0 ? routeOf(cells.plan, request).lane.model : "";
  },
  cost_usd: (subject) => numberCell(usdOf(sumOf(paidFor(subject), "costMicroUsd"))),
  input_tokens: (subject) => numberCell(sumOf(paidFor(subject), "inputTokens")),
  output_tokens: (subject) => numberCell(sumOf(paidFor(subject), "outputTokens")),
  sources({ cells, position, receipts }) {
    const cited = receipts.get(shownRequest(cells, position))?.citations;
    return (cited ?? []).map(({ url, title }) => url || title).join("\n");
  },
  edited: ({ cells, position }) => jsonCell(cells.resolve(position).pin?.has("isEdited") ?? false),
  approved: ({ cells, position }) => jsonCell(cells.pinAt(position)?.kind === "approval"),
  stale: ({ cells, position }) => jsonCell(cells.pinAt(position)?.stale !== undefined),
};
const FROM_RECEIPTS: OptionalFact[] = ["cost_usd", "input_tokens", "output_tokens", "sources"];

/** Gives each row a cell for each of `columns`. */
export async function withOptionalCells(
  ledger: Ledger,
  cells: Cells,
  rows: ResultRow[],
  columns: OptionalColumn[],
): Promise<ResultRow[]> {
  const width = cells.plan.layout.steps.length;
  const steps = [...new Set(columns.flatMap(({ step, fact }) => (FROM_RECEIPTS.includes(fact) ? step : [])))];
  const requests = rows.flatMap(({ index }) => steps.flatMap((step) => requestsOf(cells, index * width + step)));
  const receipts = await readReceipts(ledger, cells, requests);
  return rows.map((row) => ({
    ...row,
    optional: columns.map(({ step, fact }) => FACTS[fact]({ cells, position: row.index * width + step, receipts })),
  }));
}

/** A request that rows share counts in one of them, so that a column can be summed. */
function paidFor({ cells, position, receipts }: Subject): (Receipt | undefined)[] {
  const cellOf = (request: number): number => cells.plan.chains.placeOf(request) % cellCount(cells.plan);
  return requestsOf(cells, position)
    .filter((request) => cellOf(cells.states.ownerOf(request)) === position)
    .map((request) => receipts.get(request));
}

function numberCell(number: number | null): Cell {
  return number === null ? "" : jsonCell(number);
}
