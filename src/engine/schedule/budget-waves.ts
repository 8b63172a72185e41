import { expectedShare } from "../../cost/follow-up-sizes.ts";
import type { RouteCosts } from "../../cost/route-costs.ts";
import { scatteredOrder } from "../../cost/scatter.ts";
import { stepsWaiting } from "../../cost/spending.ts";
import { jobTotals } from "../../ledger/batches/totals.ts";
import { budgetOf } from "../../ledger/jobs/job-record.ts";
import { cellCount, isFollowUp, type Route, routeOf } from "../../plan/plan.ts";
import { State } from "../../plan/requests/request-states.ts";
import type { Engine } from "../engine.ts";
import type { Pass } from "./pass.ts";

/** A wave that the budget cuts shorter than this waits for open batches to give back what they did not use. */
const WORTHWHILE_REQUESTS = 1000;
/** With less than this share of the budget left, a job that cannot finish stops, and does not dribble on. */
const NEARLY_SPENT = 0.2;
/** Once all steps are measured, a budget of this many times what the rest should cost is taken to finish every row. */
const ENOUGH = 1.5;
/** A row has a request to send; a row has one that was sent. */
const [UNSENT, BEGUN] = [1, 2];
/** A row has requests to come, once other answers are in. */
const AWAITED = 4;

/**
 * When the budget does not cover the most that all of a job's steps could cost, it goes to whole rows: a row with
 * half of its steps is of no use. Returns, by owner, the requests that may be sent now, or nothing if that is all.
 */
export async function requestsOfWholeRows(engine: Engine, pass: Pass): Promise<Uint8Array | undefined> {
  const { db } = engine.ledger;
  const { job, selection } = pass;
  const budgetMicroUsd = budgetOf(job);
  const { plan, states } = selection;
  const steps = plan.layout.steps.length;
  const awaiting = plan.routes.filter((_, index) => selection.awaitedCount(index) > 0);
  if (budgetMicroUsd === undefined || (awaiting.length === 0 && (steps === 1 || stepsWaiting(selection) < 2)))
    return undefined;
  const costs = new Map<Route, RouteCosts>();
  for (const [index, route] of plan.routes.entries())
    if (selection.requestsIn(index, State.pending).length > 0) costs.set(route, await pass.costsOf(route));

  if (costs.size === 0) return undefined;
  const awaitedCosts = new Map<Route, RouteCosts>();
  for (const route of awaiting) awaitedCosts.set(route, await pass.awaitedCostsOf(route));
  const shares = plan.routes.map((route) => (awaitedCosts.has(route) ? expectedShare(selection, route) : 0));

  const { spentMicroUsd, reservedMicroUsd } = await jobTotals(db, job.name);
  const grounds = [
    `${job.started} ${budgetMicroUsd}`,
    ...[...costs, ...awaitedCosts].map(
      ([route, { isMeasured }]) => `${route.definition} ${pass.modeOf(route)} ${isMeasured}`,
    ),
  ];
  const known = engine.ampleBudgets.get(job.name);
  if (known && spentMicroUsd < known.untilSpentMicroUsd && grounds.every((each) => known.grounds.has(each)))
    return undefined;
  engine.ampleBudgets.delete(job.name);
  /** What follows visits every cell. Doing that whenever a batch moves would take the square of the job's size. */
  function ample(spareMicroUsd: number): undefined {
    engine.ampleBudgets.set(job.name, {
      grounds: new Set(grounds),
      untilSpentMicroUsd: spentMicroUsd + spareMicroUsd / 2,
    });
  }
  const spare =
    awaiting.length > 0 ? budgetMicroUsd - spentMicroUsd - (await neededToFinish(pass, awaitedCosts, shares)) : -1;
  if (spare >= 0) return ample(spare);

  /** By row, the micro-USD that is kept for its awaited requests. */
  const kept = new Float64Array(awaiting.length > 0 ? plan.rowCount : 0);
  const progress = new Uint8Array(plan.rowCount);
  const owners = new Int32Array(cellCount(plan)).fill(-1);
  selection.eachSendable((position) => {
    const row = Math.floor(position / steps);
    const awaited = selection.awaitedAt(position);
    if (awaited > 0) {
      const placeholder = selection.placeholderAt(position);
      (kept[row] as number) += awaited * (awaitedCosts.get(routeOf(plan, placeholder))?.keptMicroUsd(placeholder) ?? 0);
      (progress[row] as number) |= AWAITED;
    }
    for (const index of selection.followUpsAt(position)) {
      (kept[row] as number) +=
        (shares[index] as number) * (awaitedCosts.get(plan.routes[index] as Route)?.keptMicroUsd(position) ?? 0);
      (progress[row] as number) |= AWAITED;
    }
    const owner = selection.requestAt(position);
    if (owner < 0) return;
    const isPending = states.state[owner] === State.pending;
    if (isPending) owners[position] = owner;
    (progress[row] as number) |= !isPending ? BEGUN : isFollowUp(routeOf(plan, owner)) ? BEGUN | UNSENT : UNSENT;
  });

  const budgetLeft = budgetMicroUsd - spentMicroUsd - reservedMicroUsd;
  const allowed = new Uint8Array(plan.requests.length);
  const isBounded = owners.every((owner) => owner < 0 || costs.get(routeOf(plan, owner))?.isBounded(owner));
  const order = isBounded ? undefined : scatteredOrder(plan.rowCount);
  let [left, expected] = [budgetLeft, 0];
  /** Allows rows of one kind, in order, while they fit. Returns the requests that it allowed, and whether that was all. */
  function allow(kind: number): { requests: number[]; isCut: boolean } {
    const requests: number[] = [];
    let isCut = false;
    for (let nth = 0; nth < plan.rowCount; nth++) {
      const row = order?.[nth] ?? nth;
      if (((progress[row] as number) & ~AWAITED) !== kind) continue;
      const ofRow = owners.subarray(row * steps, (row + 1) * steps).filter((owner) => owner >= 0 && !allowed[owner]);
      let reserve = kept[row] ?? 0;
      expected += reserve;
      for (const owner of ofRow) {
        const cost = costs.get(routeOf(plan, owner)) as RouteCosts;
        reserve += cost.reserveMicroUsd(owner);
        expected += cost.expectedMicroUsd(owner);
      }
      isCut ||= !(reserve <= left);
      if (isCut) continue;
      left -= reserve;
      for (const owner of ofRow) allowed[owner] = 1;
      requests.push(...ofRow);
    }
    return { requests, isCut };
  }
  if (allow(UNSENT | BEGUN).isCut) return allowed;
  // Rows that wait for an answer have their later steps to pay for before a new row is begun.
  for (const [row, kind] of progress.entries()) if (kind & AWAITED && !(kind & UNSENT)) left -= kept[row] as number;
  const fresh = allow(UNSENT);
  if (!fresh.isCut) return ample(left);
  const wave = {
    requests: fresh.requests.length,
    left: budgetLeft,
    reserved: reservedMicroUsd,
    expected: () => expected,
  };
  if (!isWorthSending(budgetMicroUsd, wave)) for (const owner of fresh.requests) allowed[owner] = 0;
  return allowed;
}

/**
 * Keeping back the most that each later step could cost makes waves small, which is waste where the budget will not
 * run out. The last request must still fit at its dearest. NaN until every step that has work left is measured.
 */
async function neededToFinish(pass: Pass, awaitedCosts: Map<Route, RouteCosts>, shares: number[]): Promise<number> {
  const { selection } = pass;
  let [expected, dearest] = [0, 0];
  function count(costs: RouteCosts | undefined, request: number, times: number): void {
    expected += costs?.isMeasured ? times * costs.expectedMicroUsd(request) : Number.NaN;
    dearest = Math.max(dearest, costs?.keptMicroUsd(request) ?? 0);
  }
  for (const [index, route] of selection.plan.routes.entries()) {
    for (const state of [State.pending, State.open]) {
      const requests = selection.requestsIn(index, state);
      const costs = requests.length > 0 ? await pass.costsOf(route) : undefined;
      for (const request of requests) count(costs, request, 1);
    }
  }
  selection.eachSendable((position) => {
    for (const index of selection.followUpsAt(position)) {
      const costs = awaitedCosts.get(selection.plan.routes[index] as Route);
      // There may never be enough repairs to measure.
      if (costs?.isMeasured) count(costs, position, shares[index] as number);
      else expected += (shares[index] as number) * (costs?.keptMicroUsd(position) ?? 0);
    }
    const awaited = selection.awaitedAt(position);
    if (awaited === 0) return;
    const placeholder = selection.placeholderAt(position);
    count(awaitedCosts.get(routeOf(selection.plan, placeholder)), placeholder, awaited);
  });
  return ENOUGH * expected + dearest;
}

interface Wave {
  /** How many the budget covers. */
  requests: number;
  /** Micro-USD: what is neither spent nor reserved, what is reserved, and what all the pending requests should cost. */
  left: number;
  reserved: number;
  expected(): number;
}

/** Whether to send a part of what is pending, when the budget does not cover the rest. */
export function isWorthSending(budgetMicroUsd: number, { requests, left, reserved, expected }: Wave): boolean {
  if (requests >= WORTHWHILE_REQUESTS) return true;
  return requests > 0 && reserved === 0 && !(left < NEARLY_SPENT * budgetMicroUsd && expected() > left);
}
