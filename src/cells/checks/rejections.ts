import type { Blobs } from "../../blobs/blobs.ts";
import { hasChecks } from "../../plan/checks/has-checks.ts";
import type { Plan } from "../../plan/plan.ts";
import { routeOf } from "../../plan/plan.ts";
import { Made } from "../../plan/requests/request-chains.ts";
import { State } from "../../plan/requests/request-states.ts";
import { leaderOf } from "../../plan/snapshot/row-identities.ts";
import type { CellView } from "../cell-view.ts";
import type { Cells } from "../cells.ts";
import { Gate } from "../pipeline/gates.ts";
import type { CheckFault, FailedChecks } from "./failed-checks.ts";

/** The verdicts on every answer that some cells have had. `Cells` checks none that a good answer or a pin has replaced. */
export class Rejections {
  readonly #cells: Cells;
  readonly #ofReplaced: FailedChecks[];

  static async of(blobs: Blobs, cells: Cells, positions: Iterable<number>): Promise<Rejections> {
    const ofReplaced: FailedChecks[] = [];
    for (const answers of hasChecks(cells.plan.layout.job) ? replacedAnswers(cells, positions) : []) {
      const { CellChecker } = await import("./cell-checker.ts");
      ofReplaced.push(await new CellChecker(blobs, showing(cells, answers)).catchUp());
    }
    return new Rejections(cells, ofReplaced);
  }

  private constructor(cells: Cells, ofReplaced: FailedChecks[]) {
    this.#cells = cells;
    this.#ofReplaced = ofReplaced;
  }

  failedCheck(position: number, request: number): CheckFault | undefined {
    const { leaders, states } = this.#cells;
    let fault = this.#cells.failedCheck(position, request);
    for (const failed of this.#ofReplaced)
      fault ??= failed.faultOf(leaderOf(leaders, position), states.ownerOf(request));
    return fault;
  }

  /** Whether an answer fails a check or a judge, or was sent for repair. It may have been shown before that was added. */
  has(position: number, request: number): boolean {
    const { plan, followUps } = this.#cells;
    return (
      wasRepaired(plan, position, request) ||
      this.failedCheck(position, request) !== undefined ||
      (followUps?.objectionTo(position, request) ?? -1) >= 0
    );
  }
}

export function wasRepaired(plan: Plan, position: number, request: number): boolean {
  const chain = plan.chains.of(position);
  const next = chain[chain.indexOf(request) + 1];
  return next !== undefined && routeOf(plan, next)?.origin === "repair";
}

/** The unchecked answers by position, in sets that have no two of one row, so that each is checked beside the row as it is. */
function replacedAnswers(cells: Cells, positions: Iterable<number>): Iterable<Map<number, number>> {
  const { plan, states } = cells;
  const width = plan.layout.steps.length;
  const sets = new Map<number, Map<number, number>>();
  for (const position of positions) {
    const candidate = cells.candidateAt(position);
    const isUnchecked = (request: number): boolean =>
      states.stateAt(request) === State.done &&
      !states.isUnfinished(request) &&
      (candidate < 0 || states.ownerOf(request) !== states.ownerOf(candidate)) &&
      !cells.failedCheck(position, request);
    for (const [nth, request] of plan.chains.of(position).filter(isUnchecked).entries()) {
      const set = nth * width + (position % width);
      sets.set(set, (sets.get(set) ?? new Map<number, number>()).set(position, request));
    }
  }
  return sets.values();
}

/** The cells as if these were their only answers to check. One that was made from other results is not held to today's. */
function showing(cells: Cells, answers: Map<number, number>): CellView {
  const { plan, states, leaders, version, gates } = cells;
  const width = plan.layout.steps.length;
  const isCurrent = (position: number, request: number): boolean =>
    !gates ||
    (gates.at(position) === Gate.current && plan.chains.haveSame(Made.sources, request, plan.chains.latest(position)));
  const outdatedRows = new Set<number>();
  for (const [position, request] of answers)
    if (!isCurrent(position, request)) outdatedRows.add(Math.floor(leaderOf(leaders, position) / width));
  const view: CellView = {
    plan,
    states,
    leaders,
    version,
    candidateAt: (position) => answers.get(position) ?? -1,
    resolve: (position) =>
      outdatedRows.has(Math.floor(position / width))
        ? { status: "pending", request: position, latest: State.pending }
        : cells.resolve(position),
    askedAt: (position) => cells.askedAt(position),
    faultAt: (position) => cells.faultAt(position),
    under: () => view,
  };
  return view;
}
