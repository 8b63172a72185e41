import type { Detected } from "../../connectors/formats/table.ts";
import type { StepEstimate } from "../../cost/estimate.ts";
import type { Problem } from "../../problems/problem.ts";
import type { Advice } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";

/** What `check --json` prints. */
export interface CheckReport {
  ok: boolean;
  /** The input's file name. */
  input: string;
  /** Those that the run covers, which for a sample or a retry are fewer than `input_rows`. */
  rows: number;
  input_rows: number;
  /** Rows in which the input now holds the job's own output. Steps read the original there. */
  returned_rows: number;
  detected: Detected | undefined;
  problems: Problem[];
  warnings: Problem[];
  steps: StepEstimate[];
  /** Null when some price is not known. */
  estimated_cost_usd: number | null;
  /** Null when nothing bounds some request. */
  max_cost_usd: number | null;
  /** ISO 8601, or empty. With one, `max_cost_usd` is at live prices. */
  deadline: string;
  /** What is expected if Batch returns nothing in time, so that all goes live. Null with no deadline, or no price. */
  deadline_cost_usd: number | null;
  budget_usd: number | null;
  spent_usd: number;
  /** What is worth knowing before spending. */
  notes: string[];
  /** The same, each with its remedy. */
  advice: Advice[];
}

export function requestsToSend({ steps }: CheckReport): number {
  return steps.reduce((sum, step) => sum + step.requests, 0);
}

/** Such a problem can be skipped with its row. Any other is the job's, and stops it. */
export function isOfRow({ index }: Problem): boolean {
  return index !== undefined;
}

/** A run that its problems stopped. Nothing was sent. */
export class ProblemsFound extends RowmillError {
  readonly report: CheckReport;

  constructor(report: CheckReport) {
    const [first] = report.problems;
    const place =
      first?.row === undefined ? "" : `row ${first.row}${first.column ? `, column "${first.column}"` : ""}: `;
    const more = report.problems.length > 1 ? ` (and ${report.problems.length - 1} more)` : "";
    const message = `Nothing was sent: ${place}${first?.message}${more}`;
    super("problems", { message, remedy: first?.remedy }, report.problems);
    this.report = report;
  }
}

/** For a job that is too broken to be planned. */
export function unplannedReport(problems: Problem[]): CheckReport {
  const money = {
    estimated_cost_usd: null,
    max_cost_usd: null,
    deadline: "",
    deadline_cost_usd: null,
    budget_usd: null,
    spent_usd: 0,
  };
  return {
    ok: false,
    input: "",
    rows: 0,
    input_rows: 0,
    returned_rows: 0,
    detected: undefined,
    problems,
    warnings: [],
    steps: [],
    ...money,
    notes: [],
    advice: [],
  };
}
