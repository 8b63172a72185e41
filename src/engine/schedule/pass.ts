import type { Selection } from "../../cells/selection.ts";
import { loadAwaitedCosts, loadCosts } from "../../cost/load-costs.ts";
import type { RouteCosts, Spending } from "../../cost/route-costs.ts";
import { spendingOf } from "../../cost/spending.ts";
import type { Batch } from "../../ledger/batches/batch.ts";
import { OPEN_STATES } from "../../ledger/batches/batch.ts";
import { jobTotals } from "../../ledger/batches/totals.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import type { Route } from "../../plan/plan.ts";
import type { Engine } from "../engine.ts";
import type { Traffic } from "./route-gate.ts";

/**
 * One pass over a job's routes, and what they share. A job makes a pass whenever a batch moves, so a route with
 * nothing to do must cost no SQL, or the work grows with the square of the number of models.
 */
export class Pass {
  readonly job: JobRecord;
  readonly selection: Selection;
  readonly spending: Spending;
  /** The lanes in which this pass has claimed requests. */
  readonly claimedLanes = new Set<string>();
  /** The job's batches that will settle unaided. The caller adds those that it claims. */
  readonly underWay: { step: string; requests: number }[] = [];
  readonly #engine: Engine;
  readonly #byQueue = new Map<string, Traffic["own"]>();
  readonly #costs = new Map<Route, RouteCosts>();

  /** `active` was read before this, so a batch that settles meanwhile is still taken to be open. */
  static async start(engine: Engine, job: JobRecord, selection: Selection, active: Batch[]): Promise<Pass> {
    await selection.states.refresh(engine.ledger);
    const { budgetMicroUsd, name, setup } = job;
    const unspent = budgetMicroUsd && budgetMicroUsd - (await jobTotals(engine.ledger.db, name)).spentMicroUsd;
    const pass = new Pass(engine, job, selection, spendingOf(selection, setup.runSettings.live, unspent));
    for (const batch of active) pass.batchesIn(batch.queue).push(batch);
    for (const { state, nextAtMs, spec, requests } of active)
      if (OPEN_STATES.includes(state) && nextAtMs !== undefined) pass.underWay.push({ step: spec.step, requests });
    return pass;
  }

  private constructor(engine: Engine, job: JobRecord, selection: Selection, spending: Spending) {
    this.#engine = engine;
    this.job = job;
    this.selection = selection;
    this.spending = spending;
  }

  /** The job's own. The caller adds those that it claims. */
  batchesIn(queue: string): Traffic["own"] {
    const own = this.#byQueue.get(queue) ?? [];
    this.#byQueue.set(queue, own);
    return own;
  }

  async costsOf(route: Route): Promise<RouteCosts> {
    const { db } = this.#engine.ledger;
    const costs =
      this.#costs.get(route) ?? (await loadCosts(db, this.job.name, this.selection.plan, route, this.spending));
    this.#costs.set(route, costs);
    return costs;
  }

  /** Those of the route's placeholders. */
  awaitedCostsOf(route: Route): Promise<RouteCosts> {
    return loadAwaitedCosts(this.#engine.ledger.db, this.job.name, this.selection.plan, route, this.spending);
  }
}
