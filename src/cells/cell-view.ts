import type { RowStatus } from "../connectors/sinks/job-results.ts";
import type { AnswerFault } from "../definition/answer-checker.ts";
import type { Plan } from "../plan/plan.ts";
import type { RequestStates, State } from "../plan/requests/request-states.ts";
import type { Leaders } from "../plan/snapshot/row-identities.ts";
import type { FailedChecks } from "./checks/failed-checks.ts";
import type { Pin } from "./decisions/pins.ts";

export interface Resolved {
  status: RowStatus;
  /** The request whose answer, or failure, the cell shows. */
  request: number;
  /** What the cell's latest request has come to. A done cell's is its redo, if it has one. An answer that fails a check has failed. */
  latest: State;
  /** Present if the cell shows this value, and not the answer to `request`. */
  pin?: Pin;
}

/** What those who read answers need of `Cells`, which itself has answers read in order to check them. */
export interface CellView {
  readonly plan: Plan;
  readonly states: RequestStates;
  readonly leaders: Leaders;
  /** Changes whenever a cell's status or value may have. */
  readonly version: number;
  resolve(position: number): Resolved;
  candidateAt(position: number): number;
  askedAt(position: number): number;
  faultAt(position: number): AnswerFault | undefined;
  under(failed: FailedChecks): CellView;
}
