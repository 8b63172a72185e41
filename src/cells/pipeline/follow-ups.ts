import { repairRoundsOf } from "../../definition/follow-ups.ts";
import type { Step } from "../../definition/job-schema.ts";
import type { Route } from "../../plan/plan.ts";
import { routeOf } from "../../plan/plan.ts";
import { Made } from "../../plan/requests/request-chains.ts";
import { State } from "../../plan/requests/request-states.ts";
import { Field } from "../../plan/requests/request-table.ts";
import { leaderOf } from "../../plan/snapshot/row-identities.ts";
import type { CellView, Resolved } from "../cell-view.ts";
import { answerLabel, Gate, type Gates } from "./gates.ts";

/** The failures that a model may be able to mend when it is told of them. */
const REPAIRED = ["truncated", "schema_mismatch", "invalid_json", "not_a_choice", "garbled"];
/** What `#verdictOn` gives when every judge has said yes. Lower numbers name a judge that has not been asked. */
const PASSED = -1;

/** Where a cell stands whose step has judges or repairs. */
export interface Standing extends Resolved {
  /** The request that it waits for, or has ended with. It may be a judge's. -1 while the next is yet to be made. */
  asked: number;
  /** The route of a follow-up that can be made now, or -1, and the request whose answer that is about. */
  due: number;
  about: number;
  /** See `Cells.candidateAt`. One that a judge has taken up passed the free checks then, and is none until it is let through. */
  candidate: number;
}

type Judged = Pick<CellView, "plan" | "states" | "leaders"> & {
  gates: Gates | undefined;
  isUsable(position: number, request: number): boolean;
  failedCheck(position: number, request: number): object | undefined;
};

/** Tells from a cell's chains what has been judged and repaired, and what is next. Nothing of it is stored. */
export class FollowUps {
  readonly #cells: Judged;
  /** By step, its judges' routes in the order in which they are asked. */
  readonly #judges: number[][];
  readonly #nextRepairs = new Map<Route, number>();

  constructor(cells: Judged) {
    const { routes, layout } = cells.plan;
    this.#cells = cells;
    this.#judges = layout.steps.map(({ name }) =>
      routes.flatMap(({ step, origin }, index) => (step === name && origin === "judge" ? index : [])),
    );
  }

  /** For a cell whose latest request is current, and in the state `own` before any follow-up. */
  standing(position: number, own: State): Standing {
    const { plan, states } = this.#cells;
    const { chains } = plan;
    const last = chains.latest(position);
    const standing: Standing = {
      status: "pending",
      request: last,
      latest: own,
      asked: last,
      due: -1,
      about: last,
      candidate: -1,
    };
    let isLastAttempt = true;
    for (let request = last; request >= 0; request = chains.beforeFromSame(request)) {
      if (this.#cells.isUsable(position, request)) {
        const verdict = this.#verdictOn(position, request);
        if (verdict < 0 && standing.candidate < 0) standing.candidate = request;
        if (verdict === PASSED) {
          // The checks that an earlier round failed may have been dropped since, and then its repairs are not needed.
          if (isLastAttempt && standing.latest !== State.open)
            Object.assign(standing, { latest: State.done, asked: request, due: -1 });
          Object.assign(standing, { status: "done", request });
          break;
        }
        const state =
          verdict < 0 ? State.pending : states.stateAt(verdict) > State.open ? State.failed : states.stateAt(verdict);
        if (request === last || (standing.latest === State.failed && state !== State.failed))
          Object.assign(standing, { latest: state, asked: Math.max(verdict, -1) });
        if (verdict < PASSED && standing.due < 0)
          Object.assign(standing, { due: PASSED - 1 - verdict, about: request });
      }
      isLastAttempt &&= routeOf(plan, request)?.origin === "repair";
    }
    const repair =
      standing.latest === State.failed && this.#isMendable(position, standing.asked) ? this.#repairOf(position) : -1;
    if (repair >= 0) return Object.assign(standing, { latest: State.pending, asked: -1, due: repair, about: last });
    if (standing.status !== "done" && standing.latest > State.open)
      standing.status = standing.latest === State.failed ? "failed" : "invalid";
    return standing;
  }

  hasPassed(position: number, request: number): boolean {
    return this.#verdictOn(position, request) === PASSED;
  }

  /** The request to the judge that has said no to an answer, or -1. */
  objectionTo(position: number, request: number): number {
    const verdict = this.#verdictOn(position, request);
    return verdict >= 0 && this.#cells.states.objects(verdict) ? verdict : -1;
  }

  /** The `Made` of a verdict: what it is on, and then the route of its judge. */
  madeFor(request: number, judge: number): number[] {
    return [this.#label(request, 0), this.#label(request, 1), judge, 0];
  }

  /** For a cell that has not settled: the routes of the judges that it has yet to be put to, and of the repairs that it has left. */
  routesAhead(position: number, asked: number): number[] {
    const { plan } = this.#cells;
    const judges = this.#judges[position % plan.layout.steps.length] as number[];
    const ahead = judges.slice(asked < 0 ? 0 : judges.indexOf(plan.requests.get(asked, Field.route)) + 1);
    const last =
      this.#cells.gates?.at(position) === Gate.current ? routeOf(plan, plan.chains.latest(position)) : undefined;
    const own = routeOf(plan, position);
    for (
      let next = this.#nextRepair(last ?? own, own);
      next >= 0;
      next = this.#nextRepair(plan.routes[next] as Route, own)
    )
      ahead.push(next);
    return ahead;
  }

  /** `PASSED`, or the first judge that has not said yes: its request, or `PASSED - 1 -` its route if it has none. */
  #verdictOn(position: number, request: number): number {
    const { plan, states, leaders } = this.#cells;
    const { chains } = plan;
    for (const judge of this.#judges[position % plan.layout.steps.length] as number[]) {
      const isOnIt = (verdict: number): boolean =>
        chains.madeWord(verdict, 2) === judge &&
        chains.madeWord(verdict, 0) === this.#label(request, 0) &&
        chains.madeWord(verdict, 1) === this.#label(request, 1);
      let verdict = chains.latestVerdict(leaderOf(leaders, position));
      while (verdict >= 0 && !isOnIt(verdict)) verdict = chains.before(verdict);
      if (verdict < 0) return PASSED - 1 - judge;
      if (states.stateAt(verdict) !== State.done || states.objects(verdict)) return verdict;
    }
    return PASSED;
  }

  /** A judge may read the step's inputs, so the same answer is judged again when those change. */
  #label(request: number, half: 0 | 1): number {
    const { requests, chains } = this.#cells.plan;
    return (answerLabel(requests, request, half) ^ chains.madeWord(request, Made.sources + half)) >>> 0;
  }

  #isMendable(position: number, asked: number): boolean {
    const { plan, states } = this.#cells;
    if (states.stateAt(asked) === State.done)
      return states.objects(asked) || this.#cells.failedCheck(position, asked) !== undefined;
    return (
      routeOf(plan, asked)?.origin !== "judge" &&
      plan.requests.isRequest(asked) &&
      REPAIRED.includes(states.faultAt(asked)?.code ?? "")
    );
  }

  #repairOf(position: number): number {
    const { plan, gates } = this.#cells;
    const last = routeOf(plan, plan.chains.latest(position));
    // A kept value may rest on fewer inputs than its repair would.
    const lacksInputs = last.origin === "earlier" && gates?.sourcesOn(position, routeOf(plan, position)) === undefined;
    return lacksInputs ? -1 : this.#nextRepair(last, routeOf(plan, position));
  }

  /** A redo is repaired in its own words. Routes that cells have carried come before the plan's own, and may be out of date. */
  #nextRepair(last: Route, own: Route): number {
    let next = this.#nextRepairs.get(last);
    if (next === undefined) {
      const { routes, layout } = this.#cells.plan;
      const round = (last.repairs === undefined ? 0 : (last.round ?? 0)) + 1;
      const of = (definition: string): number =>
        routes.findLastIndex(
          (route) =>
            route.origin === "repair" &&
            route.step === own.step &&
            route.repairs === definition &&
            route.round === round,
        );
      const base = routes.find(
        (route) => route.origin === "redo" && route.definition === (last.repairs ?? last.definition),
      );
      next = round > repairRoundsOf(layout.job.steps[own.step] as Step) ? -1 : of((base ?? own).definition);
      this.#nextRepairs.set(last, next);
    }
    return next;
  }
}
