import type { Cells } from "../../cells/cells.ts";
import { decisionsAt } from "../../cells/decisions/cell-decisions.ts";
import { readReceipts, requestsOf, sumOf, usdOf } from "../../cells/receipts.ts";
import { readResults } from "../../cells/result-reader.ts";
import { cellText } from "../../connectors/formats/table.ts";
import { joinedCells, joinedColumns } from "../../connectors/sinks/columns/joined-rows.ts";
import { namedResultCells, valueColumns } from "../../connectors/sinks/columns/result-columns.ts";
import { rowKeyReader } from "../../connectors/sinks/columns/row-key.ts";
import type { ResultRow, StepLayout, StepResult } from "../../connectors/sinks/job-results.ts";
import { foldName } from "../../definition/column-names.ts";
import { createTemplates } from "../../definition/templates.ts";
import type { Json } from "../../json/json.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import type { MediaFile } from "../../media/media-file.ts";
import { cellCount } from "../../plan/plan.ts";
import { faultOf } from "../views/explain-row.ts";
import type { Comparison } from "./comparison-schema.ts";
import { isApproved, type Variant } from "./variants.ts";

interface Scored extends Pick<Comparison, "step" | "variants" | "agreement" | "rows"> {
  /** By name, the files among the answers. */
  files: Map<string, MediaFile>;
}

interface Outcome {
  score: Comparison["variants"][number];
  rows: ResultRow[];
  answers: Comparison["rows"][number]["answers"];
  files: MediaFile[];
}

/** `cells` has those of each variant as they now stand. */
export async function scoreVariants(
  ledger: Ledger,
  variants: Variant[],
  cells: Cells[],
  indexes: number[],
): Promise<Scored> {
  const outcomes: Outcome[] = [];
  for (const [nth, variant] of variants.entries())
    outcomes.push(await outcomeOf(ledger, variant, cells[nth] as Cells, indexes));
  const { step, planned } = variants[0] as Variant;
  const { layout } = planned.plan;
  const compared = layout.steps[step] as StepLayout;
  const approved = new Map<number, StepResult>();
  for (const index of indexes.filter((each) => isApproved(variants[0] as Variant, each))) {
    const [latest] = await decisionsAt(ledger.blobs, planned.cells, index * layout.steps.length + step);
    if (latest) approved.set(index, { ...latest, status: "done", error: "" });
  }
  const columns = joinedColumns(layout);
  const definitions = cells.map(({ plan }) => plan.layout.job.steps[compared.name]);
  const read = createTemplates(columns, () => {}).columnsIn(definitions as Json);
  const keyOf = rowKeyReader(layout);
  const rows = (outcomes[0] as Outcome).rows.map((row, at) => {
    const joined = joinedCells(layout, row, ({ name }) => name);
    return {
      row: row.number,
      key: keyOf?.(row.cells) ?? "",
      values: Object.fromEntries(read.map((name) => [name, cellText(joined[columns.indexOf(name)])])),
      approved: approved.get(row.index)?.text ?? null,
      answers: outcomes.flatMap(({ answers }) => answers[at] ?? []),
    };
  });
  const sides = outcomes.map(({ score, rows: own }): Side => [score.label, own.map(({ results }) => results[step])]);
  if (approved.size > 0) sides.push(["approved", indexes.map((index) => approved.get(index))]);
  return {
    step: compared.name,
    variants: outcomes.map(({ score }) => score),
    agreement: compared.yields === "image" || compared.yields === "embedding" ? [] : agreementOf(compared, sides),
    rows,
    files: new Map(outcomes.flatMap(({ files }) => files.map((file) => [file.name, file]))),
  };
}

async function outcomeOf(ledger: Ledger, variant: Variant, cells: Cells, indexes: number[]): Promise<Outcome> {
  const { label, given, step } = variant;
  const { plan, states } = cells;
  const { steps } = plan.layout;
  const rows: ResultRow[] = [];
  for await (const piece of readResults(ledger.blobs, cells, indexes)) rows.push(...piece);
  const positions = indexes.map((index) => index * steps.length + step);
  const requests = positions.flatMap((position) => requestsOf(cells, position));
  const receipts = await readReceipts(ledger, cells, requests);
  const files: MediaFile[] = [];
  const answers = positions.map((position, at) => {
    const { status, text, media, error } = (rows[at] as ResultRow).results[step] as StepResult;
    const rejected = status === "failed" ? receipts.get(plan.chains.latest(position)) : undefined;
    const shown = rejected?.value.media ?? media;
    files.push(...shown);
    return {
      status,
      text: rejected?.text ?? text,
      media: shown.map(({ name }) => name),
      error: status === "done" ? null : faultOf(error, cells.faultAt(position)?.check),
    };
  });

  const failures = new Map<string, number>();
  for (const { status, error } of answers) {
    const reason = error?.check || error?.code || "";
    if (status === "failed") failures.set(reason, (failures.get(reason) ?? 0) + 1);
  }
  const count = (...statuses: string[]): number => answers.filter(({ status }) => statuses.includes(status)).length;
  const paid = [...new Map([...receipts].map(([request, receipt]) => [states.ownerOf(request), receipt])).values()];
  // Rows that turn out to be skipped or blocked cost nothing, in the file as in the sample.
  const decided = positions.filter((_, at) => answers[at]?.status !== "pending");
  const owners = new Set(decided.map((position) => states.ownerOf(position)));
  let inFile = 0;
  for (let position = step; position < cellCount(plan); position += steps.length)
    if (plan.requests.isRequest(position) && !cells.leaders?.[position] && states.ownerOf(position) === position)
      inFile++;
  const score = {
    label,
    model: plan.routes.find((route) => route.step === steps[step]?.name && !route.origin)?.lane.model ?? "",
    given: Object.fromEntries(
      Object.entries(given).map(([key, text]) => [key, typeof text === "string" ? text : text.file]),
    ),
    settled: count("done", "failed"),
    passed: count("done"),
    failures: [...failures].map(([reason, times]) => ({ reason, count: times })).sort((a, b) => b.count - a.count),
    sample_cost_usd: usdOf(sumOf(paid, "costMicroUsd")),
    whole_file_cost_usd:
      paid.length === 0 || owners.size === 0 ? null : usdOf((sumOf(paid, "batchMicroUsd") / owners.size) * inFile),
  };
  return { score, rows, answers, files };
}

type Side = [label: string, results: (StepResult | undefined)[]];

/** For each pair and column. Case, spacing and Unicode form make no difference. */
function agreementOf(step: StepLayout, sides: Side[]): Comparison["agreement"] {
  const folded = (results: Side[1], column: string): (string | undefined)[] =>
    results.map((result) =>
      result?.status === "done"
        ? foldName(cellText(namedResultCells(step, result, ({ name }) => name)[column]))
        : undefined,
    );
  return valueColumns(step).flatMap((column) =>
    sides.flatMap(([one, results], nth) =>
      sides.slice(nth + 1).map(([other, others]) => {
        const [mine, theirs] = [folded(results, column), folded(others, column)];
        const both = [...mine.keys()].filter((at) => mine[at] !== undefined && theirs[at] !== undefined);
        const same = both.filter((at) => mine[at] === theirs[at]).length;
        return { between: [one, other], column, rows: both.length, same };
      }),
    ),
  );
}
