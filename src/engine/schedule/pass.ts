import type { Selection } from "../../cells/selection.ts";
import { loadAwaitedCosts, loadCosts } from "../../cost/load-costs.ts";
import { modeOf } from "../../cost/mode.ts";
import type { RouteCosts } from "../../cost/route-costs.ts";
import { shareOf } from "../../cost/spending.ts";
import { type Batch, OPEN_STATES } from "../../ledger/batches/batch.ts";
import { jobTotals } from "../../ledger/batches/totals.ts";
import { budgetOf, type JobRecord } from "../../ledger/jobs/job-record.ts";
import type { Route } from "../../plan/plan.ts";
import type { Mode } from "../../providers/adapter.ts";
import type { Engine } from "../engine.ts";
import type { Traffic } from "./route-gate.ts";

/**
 * One pass over a job's routes, and what they share. A job makes a pass whenever a batch moves, so a route with
 * nothing to do must cost no SQL, or the work grows with the square of the number of models.
 */
export class Pass {
  readonly job: JobRecord;
  readonly selection: Selection;
  /** Each route's share of what the budget has not spent. Absent with no budget. */
  readonly unspentMicroUsd: number | undefined;

  /** The definitions that have a pilot open. The caller adds those that it claims. */
  readonly piloting = new Set<string>();
  /** The lanes in which this pass has claimed requests. */
  readonly claimedLanes = new Set<string>();
  /** The job's batches that will settle unaided. The caller adds those that it claims. */
  readonly underWay: { step: string; requests: number; live: boolean }[] = [];
  readonly #engine: Engine;
  readonly #byQueue = new Map<string, Traffic["own"]>();
  readonly #costs = new Map<Route, Partial<Record<Mode, RouteCosts>>>();
  readonly #late: ReadonlySet<Route>;

  /** `active` was read before this, so a batch that settles meanwhile is still taken to be open. */
  static async start(
    engine: Engine,
    job: JobRecord,
    selection: Selection,
    active: Batch[],
    late: ReadonlySet<Route>,
  ): Promise<Pass> {
    await selection.states.refresh(engine.ledger);
    const [budgetMicroUsd, { name }] = [budgetOf(job), job];
    const unspent = budgetMicroUsd && budgetMicroUsd - (await jobTotals(engine.ledger.db, name)).spentMicroUsd;
    const pass = new Pass(engine, job, selection, shareOf(selection, unspent), late);
    for (const batch of active) pass.batchesIn(batch.queue).push(batch);
    for (const { state, nextAtMs, spec, requests, live, pilot, definition } of active) {
      if (!OPEN_STATES.includes(state)) continue;
      if (nextAtMs !== undefined) pass.underWay.push({ step: spec.step, requests, live });
      if (pilot) pass.piloting.add(definition);
    }
    return pass;
  }

  private constructor(
    engine: Engine,
    job: JobRecord,
    selection: Selection,
    unspentMicroUsd: number | undefined,
    late: ReadonlySet<Route>,
  ) {
    this.#engine = engine;
    this.job = job;
    this.selection = selection;
    this.unspentMicroUsd = unspentMicroUsd;
    this.#late = late;
  }

  modeOf(route: Route): Mode {
    return this.#late.has(route) ? "live" : modeOf(route, this.job.setup.runSettings);
  }

  /** The job's own. The caller adds those that it claims. */
  batchesIn(queue: string): Traffic["own"] {
    const own = this.#byQueue.get(queue) ?? [];
    this.#byQueue.set(queue, own);
    return own;
  }

  async costsOf(route: Route, mode = this.modeOf(route)): Promise<RouteCosts> {
    const { db } = this.#engine.ledger;
    const known = this.#costs.get(route) ?? {};
    this.#costs.set(route, known);
    known[mode] ??= await loadCosts(db, this.job.name, this.selection.plan, route, {
      mode,
      unspentMicroUsd: this.unspentMicroUsd,
    });
    return known[mode];
  }

  /** Those of the route's placeholders. */
  awaitedCostsOf(route: Route): Promise<RouteCosts> {
    const spending = { mode: this.modeOf(route), unspentMicroUsd: this.unspentMicroUsd };
    return loadAwaitedCosts(this.#engine.ledger.db, this.job.name, this.selection.plan, route, spending);
  }
}
