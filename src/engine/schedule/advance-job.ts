import { pinCounts } from "../../cells/decisions/pin-counts.ts";
import type { Selection } from "../../cells/selection.ts";
import { modeOf } from "../../cost/mode.ts";
import { type Batch, OPEN_STATES } from "../../ledger/batches/batch.ts";
import { activeBatches, markCancelling, moveBatch } from "../../ledger/batches/batches.ts";
import { jobTotals } from "../../ledger/batches/totals.ts";
import { deliveryOf, resultsStamp } from "../../ledger/jobs/deliveries.ts";
import { budgetOf, type JobRecord } from "../../ledger/jobs/job-record.ts";
import type { Counts, JobProgress } from "../../ledger/jobs/job-setup.ts";
import { findJob, holdJob, type Rest, restJob, saveProgress } from "../../ledger/jobs/jobs.ts";
import { AT_ONCE } from "../../ledger/ledger.ts";
import type { Route } from "../../plan/plan.ts";
import { State } from "../../plan/requests/request-states.ts";
import { formatUsd } from "../../problems/format-amounts.ts";
import { adviceOf, advise } from "../../problems/remedies.ts";
import { LOOK_AGAIN_MS } from "../../threads/clock.ts";
import type { Engine } from "../engine.ts";
import { awaitedBatches, holdingManifests, NONE_AWAITED, parkedAmong } from "./awaited-batches.ts";
import { requestsOfWholeRows } from "./budget-waves.ts";
import { mustRunOn, watchDeadline } from "./deadline.ts";
import { hasReady, routesInOrder, withReadyRequests } from "./flow.ts";
import { packRoute } from "./pack-route.ts";
import { Pass } from "./pass.ts";
import type { Stop } from "./route-gate.ts";

const ERRORS_KEPT = 20;

/** Takes a job's next task, if it is due: packs what may be sent, counts the rows, and sees whether the job is at rest. */
export async function advanceJob(engine: Engine, name: string): Promise<void> {
  const { db } = engine.ledger;
  const due = await findJob(db, name);
  if (due?.state !== "running" || due.nextAtMs === undefined || due.nextAtMs > engine.now()) return;
  const job = await withReadyRequests(engine, due);
  if (!job) return;
  const selection = await engine.selection(job);
  const isHalted = job.cancelled || job.reason !== "";
  const before = await activeBatches(db, name);
  const { late, nextAtMs: deadlineAtMs, ...ofDeadline } = await watchDeadline(engine, job, selection, before);
  await stopUnwanted(engine, job, selection, before, late);

  const stops: Stop[] = [];
  const pass = isHalted ? undefined : await Pass.start(engine, job, selection, before, late);
  const allowed = pass && (await requestsOfWholeRows(engine, pass));
  for (const route of pass ? routesInOrder(selection.plan) : []) {
    const stop = await packRoute(engine, pass as Pass, route, allowed);
    if (stop?.kind === "hold") return engine.change((change) => holdJob(change, name, stop.reason, stop));
    if (stop) stops.push(stop);
  }

  // A batch that settles after this read wakes the job, so a decision made on it does not stand.
  const active = await activeBatches(db, name);
  await selection.states.refresh(engine.ledger);
  const { holding, blocking } = isHalted ? NONE_AWAITED : await awaitedBatches(db, name, selection, stops, active);
  const parked = parkedAmong(active, { holding, blocking });
  if (parked && parked.job !== name) {
    const message = `The job "${parked.job}" has a batch that needs attention, and this job must wait for it. Run that job first.`;
    return engine.change((change) => holdJob(change, name, "held_by_another_job", message));
  }
  if (holding.length > 0) {
    stops.push({
      kind: "wait",
      what: `the job "${holding[0]?.job}", which has sent the same requests`,
      untilMs: engine.after(LOOK_AGAIN_MS),
    });
  }

  const progress = {
    ...progressOf(selection),
    ...ofDeadline,
    waiting: waitingFor(engine, job, stops),
    awaited: [...holding, ...blocking].map(({ id }) => id),
  };
  const times = stops.flatMap((stop) => (stop.kind === "wait" ? (stop.untilMs ?? []) : []));
  if (times.length > 0 || active.some((batch) => batch.nextAtMs !== undefined && batch.state !== "abandoned")) {
    const nextAtMs = Math.ceil(Math.min(...times, deadlineAtMs ?? Infinity));
    return engine.change((change) => saveProgress(change, job, progress, nextAtMs < Infinity ? nextAtMs : undefined));
  }
  const isLoose = hasReady(selection) || (!isHalted && stops.length === 0 && selection.hasAny(State.pending));
  const resting = isLoose
    ? undefined
    : await restingPlace(engine, job, selection.tally().waiting, progress, stops, parked);
  const rest = resting && afterDelivery(job, resting);
  if (resting && !rest) {
    const waiting = job.progress.awaitsDelivery
      ? job.progress.waiting
      : { what: "a run to write its results back", sinceMs: engine.now() };
    return engine.change((change) =>
      saveProgress(change, job, { ...progress, waiting, awaitsDelivery: true }, undefined),
    );
  }
  const watched = active.filter(({ state }) => state === "abandoned");
  await engine.change(async (change) => {
    if (!rest) await saveProgress(change, job, progress, AT_ONCE);
    else if (rest.state === "paused" || watched.length === 0) await restJob(change, job, rest);
    else {
      for (const batch of watched) await moveBatch(change, batch, { nextAtMs: AT_ONCE, notes: { lastLook: true } });
      await saveProgress(change, job, progress, engine.after(LOOK_AGAIN_MS));
    }
  });
}

export function progressOf(selection: Selection): JobProgress {
  const { counts, groupedCounts, stepCounts, errors, failedRedos } = selection.tally();
  return {
    rows: selection.rowCount,
    counts,
    groupedCounts,
    steps: selection.plan.layout.steps.map(({ name }, step) => ({ name, ...(stepCounts[step] as Counts) })),
    errors: errors.slice(0, ERRORS_KEPT),
    failedRedos,
    pins: pinCounts(selection.cells),
    decided: selection.cells.pins?.seen,
    revision: selection.states.revision,
  };
}

/** Returns nothing until the job's driver has written the results back, so that `finished` means that they are there. */
function afterDelivery(job: JobRecord, rest: Rest): Rest | undefined {
  if (!job.setup.delivers || rest.state === "cancelled") return rest;
  const { stamp, failure } = deliveryOf(job);
  if (stamp !== resultsStamp({ ...rest.progress, awaitsDelivery: true })) return undefined;
  return failure ? { state: "paused", reason: failure.code, ...adviceOf(failure), progress: rest.progress } : rest;
}

/** Returns nothing when rows are pending for no reason, as when a batch has just let them go. */
async function restingPlace(
  engine: Engine,
  job: JobRecord,
  waiting: number,
  progress: JobProgress,
  stops: Stop[],
  parked: Batch | undefined,
): Promise<Rest | undefined> {
  const cancelled: Rest = {
    state: "cancelled",
    reason: "cancelled",
    ...advise("", "retry_cancelled"),
    progress,
  };
  if (job.cancelled) {
    const parkedFor = parked?.notes.parkedFor;
    if (!parkedFor) return cancelled;
    return {
      state: "cancelled",
      reason: parkedFor.reason,
      ...adviceOf(parkedFor, "Nothing more is sent, but a batch may still be running. "),
      progress,
    };
  }
  if (waiting === 0 && !parked) return { state: "finished", reason: "", message: "", progress };
  const why = job.reason ? job : parked?.notes.parkedFor;
  if (why) return { state: "paused", reason: why.reason, ...adviceOf(why), progress };
  const refused = stops.find((stop) => stop.kind === "refused");
  if (refused) return { state: "paused", reason: "batch_refused", message: refused.message, progress };
  if (stops.length === 0 && job.setup.runSettings.only) {
    const advice = advise("The chosen rows are in.", "run_other_rows");
    return job.setup.runSettings.only.wasCancelled
      ? cancelled
      : { state: "paused", reason: "rows_pending", ...advice, progress };
  }
  if (!stops.some(({ kind }) => kind === "budget")) return undefined;
  const { spentMicroUsd } = await jobTotals(engine.ledger.db, job.name);
  const { month } = job.setup;
  if (month && budgetOf(job) !== job.budgetMicroUsd) {
    const [spent, budget] = [spentMicroUsd - month.spentBeforeMicroUsd, month.budgetMicroUsd].map((microUsd) =>
      formatUsd(microUsd / 1e6),
    );
    const fact = `${spent} of the month's budget of ${budget} is spent, and what is left does not cover the other rows.`;
    return { state: "paused", reason: "monthly_budget", ...advise(fact, "raise_monthly_budget"), progress };
  }
  const [spent, budget] = [spentMicroUsd, job.budgetMicroUsd ?? 0].map((microUsd) => formatUsd(microUsd / 1e6));
  const fact =
    spentMicroUsd > (job.budgetMicroUsd ?? 0)
      ? `${spent} is spent, which is over the budget of ${budget}.`
      : `${spent} of the ${budget} budget is spent, and what is left does not cover the most that the other rows could cost.`;
  return { state: "paused", reason: "budget", ...advise(fact, "raise_budget"), progress };
}

/** A cancel stops every batch. A route that goes live stops those that hold its rows, and sends what they did not finish. */
async function stopUnwanted(
  engine: Engine,
  job: JobRecord,
  selection: Selection,
  active: Batch[],
  late: ReadonlySet<Route>,
): Promise<void> {
  const { routes } = selection.plan;
  const open = active.filter(
    (batch) => OPEN_STATES.includes(batch.state) && !batch.cancelling && (job.cancelled || !batch.live),
  );
  if (open.length === 0) return;
  const holding = (isChosen: (route: Route) => boolean): Set<number> =>
    holdingManifests(
      selection,
      routes.flatMap((route, index) => (isChosen(route) ? index : [])),
    );
  const [asked, overdue] = [
    holding((route) => modeOf(route, job.setup.runSettings) !== "batch"),
    holding((route) => late.has(route)),
  ];
  const ids = open.flatMap((batch) =>
    job.cancelled || asked.has(batch.id) || (overdue.has(batch.id) && !mustRunOn(batch)) ? batch.id : [],
  );
  if (ids.length > 0) await engine.change((change) => markCancelling(change, ids));
}

function waitingFor(engine: Engine, job: JobRecord, stops: Stop[]): JobProgress["waiting"] {
  const [what] = stops.flatMap((stop) => (stop.kind === "wait" ? (stop.what ?? []) : []));
  if (what === undefined) return undefined;
  return job.progress.waiting?.what === what ? job.progress.waiting : { what, sinceMs: engine.now() };
}
