import type { Changes } from "../cells/changes.ts";
import { type Selection, spread } from "../cells/selection.ts";
import { NO_TALLY } from "../ledger/batches/batch.ts";
import { activeBatches } from "../ledger/batches/batches.ts";
import { readQueueLimits } from "../ledger/batches/queues.ts";
import type { RunSettings } from "../ledger/jobs/job-setup.ts";
import type { Sql } from "../ledger/ledger.ts";
import { cellCount, type Route } from "../plan/plan.ts";
import { State } from "../plan/requests/request-states.ts";
import { formatCount, formatUsd } from "../problems/format-amounts.ts";
import type { Problem } from "../problems/problem.ts";
import { advise } from "../problems/remedies.ts";
import type { Mode } from "../providers/adapter.ts";
import { adapterFor, isBuiltIn } from "../providers/adapter-for.ts";
import { modelMeant } from "../providers/requests/model-life.ts";
import { fillBatch } from "./fill-batch.ts";
import { expectedShare, sizesOn } from "./follow-up-sizes.ts";
import { judgedTally } from "./judged-tally.ts";
import { loadAwaitedCosts, loadCosts } from "./load-costs.ts";
import { liveQueueKey, modeOf, takesLiveUnasked } from "./mode.ts";
import { mayPass, pilotOf } from "./pilot.ts";
import { reasonsToSend, type StepReasons } from "./reasons.ts";
import type { RequestSizes, RouteCosts } from "./route-costs.ts";
import { shareOf } from "./spending.ts";

/** What a run would do for one step. A request that several rows share counts once. */
export interface StepEstimate extends StepReasons {
  name: string;
  models: string[];
  mode: Mode;
  /** Not yet sent. The batches, bytes, tokens and costs are of these. */
  requests: number;
  /** Of `requests`, those that wait for other answers. They are estimated from made-up ones, and some may not be needed. */
  awaited: number;
  /** The most repairs that may follow besides. The estimate has the share that is expected, and the maximum has all. */
  repairs: number;
  already_done: number;
  /** Of `requests`, those in a batch that will be cancelled. What it has finished is kept, so some may not be needed. */
  recalled: number;
  /** In an open batch that goes on. */
  in_progress: number;
  /** Sent again only by `retry`. */
  failed: number;
  /** Besides the pilot. */
  batches: number;
  /** The requests that go ahead of the rest, or 0. */
  pilot: number;
  /** Whether those are live calls, which add no batch's wait. */
  pilot_is_live: boolean;
  bytes: number;
  input_tokens: number;
  /** Null when the price is not known. */
  estimated_cost_usd: number | null;
  /** Null when nothing bounds it. */
  max_cost_usd: number | null;
}

interface Estimate {
  steps: StepEstimate[];
  /** What stops these requests from being sent on these settings. */
  problems: Problem[];
  /** By step, how far the budget holds, where it does not cover the most that the step could cost. */
  budgetNotes: Map<string, string>;
}

interface EstimateFacts {
  name: string;
  selection: Selection;
  db: Sql | undefined;
  runSettings: RunSettings;
  /** As if a deadline had sent all that it could live. */
  isLate?: boolean;
  /** See `reasonsToSend`. */
  changes: Changes | "first" | undefined;
}

/** `unspentMicroUsd` is absent with no budget. */
export async function estimate(facts: EstimateFacts, unspentMicroUsd: number | undefined): Promise<Estimate> {
  const { selection, db, runSettings, changes } = facts;
  const { plan } = selection;
  const reasons = reasonsToSend(selection, changes);
  const steps = new Map(
    plan.layout.steps.map(({ name }, step) => [name, emptyEstimate(name, reasons[step] as StepReasons)]),
  );
  const problems: Problem[] = [];
  const budgetNotes = new Map<string, string>();
  const share = shareOf(selection, unspentMicroUsd);
  const open = db ? await activeBatches(db, facts.name) : [];
  const inBatch = new Set(open.filter(({ live }) => !live).map(({ id }) => id));
  for (const [index, route] of plan.routes.entries()) {
    const step = steps.get(route.step);
    if (!step || !selection.uses(index)) continue;
    const queueLimits = db ? await readQueueLimits(db, liveQueueKey(route.lane)) : {};
    const takesLive = takesLiveUnasked(route, queueLimits, Infinity);
    const mode = facts.isLate && takesLive ? "live" : modeOf(route, runSettings);
    const spending = { mode, unspentMicroUsd: share };
    const costs = await loadCosts(db, facts.name, plan, route, spending);
    const costsIn = async (other: Mode): Promise<RouteCosts> =>
      other === mode ? costs : loadCosts(db, facts.name, plan, route, { ...spending, mode: other });
    const inState = (state: State): Uint32Array => selection.requestsIn(index, state);
    const pending = inState(State.pending);
    const awaited = selection.awaitedOf(index);
    const sure = route.origin === "repair" ? 0 : awaited.length;
    const tried = db ? await judgedTally(db, selection, route.definition) : NO_TALLY;
    const hasPace = queueLimits.pace !== undefined;
    const ahead = await pilotOf({
      runSettings,
      unspentMicroUsd: share,
      mode,
      costsIn,
      takesLive,
      hasPace,
      tried,
      pending,
      awaited: sure,
    });
    const pilot = ahead?.requests ?? 0;
    if (!route.origin || step.requests + step.already_done === 0) step.mode = mode;
    if (share !== undefined && mayPass(share, costs, pending))
      budgetNotes.set(route.step, budgetNote(share, costs, pending));
    if (route.origin !== "earlier" && !step.models.includes(route.lane.model)) step.models.push(route.lane.model);
    step.awaited += sure;
    const failedChecks = selection.failedChecksOf(index).length;
    step.already_done += inState(State.done).length - failedChecks;
    const recalled = inState(State.open).filter(
      (owner) => mode !== "batch" && inBatch.has(selection.states.manifest.get(owner)),
    );
    step.recalled += recalled.length;
    step.in_progress += inState(State.open).length - recalled.length;
    addRequests(step, recalled, { route, costs, table: plan.requests, mode });
    step.failed += inState(State.failed).length + failedChecks;
    if (
      pilot > 0 &&
      pilot < pending.length + sure &&
      !(pending.length > 0 && costs.reserveMicroUsd(pending[0] as number) > (share ?? Infinity))
    ) {
      step.pilot += pilot;
      step.pilot_is_live = ahead?.mode !== "batch";
    }
    let unpriced = addRequests(step, pending, { route, costs, table: plan.requests, mode });
    if (ahead && ahead.mode !== mode)
      addSurcharge(step, spread(pending.length > 0 ? pending : awaited, pilot), costs, await costsIn(ahead.mode));
    if (awaited.length > 0) {
      const ofAwaited = await loadAwaitedCosts(db, facts.name, plan, route, spending);
      const added = sure > 0 ? step : emptyEstimate(step.name, step);
      unpriced += addRequests(added, awaited, {
        route,
        costs: ofAwaited,
        table: sizesOn(plan, route),
        mode,
      });
      if (added !== step) addRepairs(step, added, expectedShare(selection, route));
    }
    // A provider with no address is a problem already, and may prove to be free.
    const hasAddress = route.lane.host !== "" || isBuiltIn(route.lane.provider);
    if (share !== undefined && unpriced > 0 && hasAddress) problems.push(unknownCost(route, costs, unpriced));
    if (runSettings.live && route.origin !== "earlier" && mode !== "live") {
      const fact = `${adapterFor(route.lane.provider).title} has no live endpoint for this step.`;
      problems.push({ step: route.step, code: "live_unsupported", ...advise(fact, "run_without_live") });
    }
  }
  // A cell whose redo has failed is done, and a retry of the failed rows leaves it alone.
  const failedRedos = new Map<number, StepEstimate>();
  const estimates = [...steps.values()];
  if (plan.requests.length > cellCount(plan)) {
    selection.eachSendable((position) => {
      const { status, latest } = selection.cells.resolve(position);
      const owner = selection.requestAt(position);
      if (owner >= 0 && status === "done" && latest === State.failed)
        failedRedos.set(owner, estimates[position % estimates.length] as StepEstimate);
    });
  }
  for (const step of failedRedos.values()) [step.failed, step.already_done] = [step.failed - 1, step.already_done + 1];
  return { steps: estimates, problems, budgetNotes };
}

/** Returns how many of them have no price. */
function addRequests(
  step: StepEstimate,
  positions: Uint32Array,
  { route, costs, table, mode }: { route: Route; costs: RouteCosts; table: RequestSizes; mode: Mode },
): number {
  let [expected, most, unpriced] = [0, 0, 0];
  for (const position of positions) {
    const cost = costs.expectedMicroUsd(position);
    expected += cost;
    most += costs.isBounded(position) ? costs.maximumMicroUsd(position) : Number.NaN;
    if (Number.isNaN(costs.limits.priceList === undefined ? costs.maximumMicroUsd(position) : cost)) unpriced++;
    step.input_tokens += costs.limits.priceList === undefined ? 0 : costs.inputTokens(position);
  }
  step.requests += positions.length;
  step.estimated_cost_usd = addUsd(step.estimated_cost_usd, expected);
  step.max_cost_usd = addUsd(step.max_cost_usd, most);
  step.input_tokens = Math.round(step.input_tokens);
  for (let from = 0; from < positions.length; step.batches += mode === "batch" ? 1 : 0) {
    const batch = fillBatch(positions.subarray(from), route, table, costs);
    from += batch.requests;
    step.bytes += batch.bytes;
  }
  return unpriced;
}

/** What some requests, which are counted already, cost more as live calls. */
function addSurcharge(step: StepEstimate, positions: number[], usual: RouteCosts, live: RouteCosts): void {
  for (const position of positions) {
    step.estimated_cost_usd = addUsd(
      step.estimated_cost_usd,
      live.expectedMicroUsd(position) - usual.expectedMicroUsd(position),
    );
    step.max_cost_usd = addUsd(step.max_cost_usd, live.maximumMicroUsd(position) - usual.maximumMicroUsd(position));
  }
}

function addRepairs(step: StepEstimate, repairs: StepEstimate, share: number): void {
  step.repairs += repairs.requests;
  step.estimated_cost_usd = addUsd(step.estimated_cost_usd, (repairs.estimated_cost_usd ?? Number.NaN) * share * 1e6);
  step.max_cost_usd = addUsd(step.max_cost_usd, (repairs.max_cost_usd ?? Number.NaN) * 1e6);
}

function budgetNote(shareMicroUsd: number, costs: RouteCosts, pending: Uint32Array): string {
  const first = pending.find((position) => !costs.isBounded(position)) as number;
  const maximum = costs.maximumMicroUsd(first);
  const fact = `At the model's maximum a request costs ${formatUsd(maximum / 1e6)}`;
  const goesAlone =
    costs.measuredRequests === 0 && maximum > shareMicroUsd && costs.reserveMicroUsd(first) <= shareMicroUsd;
  const start = goesAlone
    ? `${fact}, which the budget does not cover. One is sent alone first, and could pass it. After that`
    : `${fact}, so`;
  const remedy = costs.lacksOnlyCap(first) ? " An output cap, the step's max_output_tokens, makes it hard." : "";
  return `${start} the budget rests on an estimate, and batches grow as costs are measured.${remedy}`;
}

function unknownCost({ step, lane }: Route, costs: RouteCosts, requests: number): Problem {
  if (costs.limits.priceList !== undefined) {
    const fact = `The price of ${lane.model} is not known, so a budget cannot be kept.`;
    const meant = modelMeant(lane.model, costs.limits.priceList);
    if (meant) return { step, code: "unknown_price", message: `${fact} Did you mean "${meant}"?` };
    return { step, code: "unknown_price", ...advise(fact, "give_price") };
  }
  const message = `${formatCount(requests)} of the requests have no spend cap, so a budget cannot be kept. Set generation_spend_cap_usd on each.`;
  return { step, code: "missing_spend_cap", message };
}

function addUsd(sumUsd: number | null, microUsd: number): number | null {
  return sumUsd === null || Number.isNaN(microUsd) ? null : Math.round(sumUsd * 1e6 + microUsd) / 1e6;
}

function emptyEstimate(name: string, { reasons, replaces, kept }: StepReasons): StepEstimate {
  const counts = {
    requests: 0,
    awaited: 0,
    repairs: 0,
    recalled: 0,
    already_done: 0,
    in_progress: 0,
    failed: 0,
    batches: 0,
    pilot: 0,
    bytes: 0,
  };
  return {
    name,
    models: [],
    mode: "batch",
    ...counts,
    pilot_is_live: false,
    reasons,
    replaces,
    kept,
    input_tokens: 0,
    estimated_cost_usd: 0,
    max_cost_usd: 0,
  };
}
