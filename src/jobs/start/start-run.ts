import { type Changes, loadChanges, saveChanges } from "../../cells/changes.ts";
import type { Draft } from "../../cells/decisions/draft-decision.ts";
import { Selection } from "../../cells/selection.ts";
import { bubbleAppOf } from "../../connectors/bubble/allowed-types.ts";
import { requireMediaDir } from "../../connectors/sinks/files/check-media-dir.ts";
import { recordOutputsOf } from "../../connectors/sinks/records/record-output.ts";
import { monthOf } from "../../cost/monthly-budget.ts";
import { isBubble } from "../../definition/places.ts";
import { mendAnswers } from "../../engine/collect/mend-answers.ts";
import type { Engine } from "../../engine/engine.ts";
import { progressOf } from "../../engine/schedule/advance-job.ts";
import type { JsonObject } from "../../json/json.ts";
import { wakeBatches } from "../../ledger/batches/batches.ts";
import { hasDecisionSince, insertDecision } from "../../ledger/jobs/decisions.ts";
import { forgetOldEvents } from "../../ledger/jobs/events.ts";
import { requireLock } from "../../ledger/jobs/job-lock.ts";
import { hasRunInFull, type JobRecord } from "../../ledger/jobs/job-record.ts";
import type { JobSetup, RunSettings } from "../../ledger/jobs/job-setup.ts";
import { findJob, startJob } from "../../ledger/jobs/jobs.ts";
import { laneKey } from "../../plan/plan.ts";
import { savePlan } from "../../plan/plan-store.ts";
import { type RequestStates, State } from "../../plan/requests/request-states.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { jobInForce } from "../in-force.ts";
import type { Located } from "../locate-job.ts";
import { budgetAtStart } from "../lower-budget.ts";
import type { RunOptions } from "../options.ts";
import { rememberedOf } from "../remembered.ts";
import { type CheckReport, isOfRow, ProblemsFound, requestsToSend } from "./check-report.ts";
import { requireConsent } from "./consent.ts";
import type { Prepared } from "./prepare-run.ts";
import { renamedJob } from "./renamed-job.ts";
import { reportPlan } from "./report-plan.ts";
import { requireWholeSource } from "./whole-source.ts";

export interface Start {
  located: Located;
  record: JobRecord | undefined;
  prepared: Prepared;
  runSettings: RunSettings;
  selection: Selection;
  /** Of the pins on the cells that a retry chose. */
  lift?: Draft;
}

/**
 * The prepared plan's cells as they stand in the ledger. A new plan is saved, though no job points to it yet.
 * `mend` says whether it mended any damaged answers.
 */
export async function selectPrepared(
  engine: Engine,
  { setup, planned }: Prepared,
  runSettings: RunSettings,
  mend = async ({ damageChanges }: RequestStates): Promise<boolean> => damageChanges > 0 && mendAnswers(engine),
): Promise<Selection> {
  const { blobs } = engine.ledger;
  if (planned)
    await Promise.all([
      savePlan(blobs, planned.plan, planned.leaders, planned.imageStamps),
      planned.changes && saveChanges(blobs, setup.planId, planned.changes),
    ]);
  const select = (): Promise<Selection> => engine.selections.of({ ...setup, runSettings }, { made: planned?.cells });
  const selection = await select();
  return (await mend(selection.states)) ? select() : selection;
}

/** Shows the plan, and throws unless it has no problems, its keys are set, and its spending is wanted. */
export async function approve(engine: Engine, start: Start, options: RunOptions): Promise<void> {
  const { located, record, prepared, runSettings, selection } = start;
  const { budgetMicroUsd, planned: findings } = prepared;
  const { source: after, input = located.refresh?.after.url } = prepared.remembered;
  const change = located.refresh ?? (after && { before: record && rememberedOf(jobInForce(record))?.source, after });
  if (findings && change && !isBubble(input) && !options.allowShrink)
    requireWholeSource(record, selection.plan, change);
  const changes = await changesOf(engine, start);
  const facts = {
    name: located.name,
    record,
    selection,
    db: engine.ledger.db,
    runSettings,
    nowMs: engine.now(),
    budgetMicroUsd,
    findings,
    changes,
  };
  const reportOn = (cells: Selection): Promise<CheckReport> =>
    reportPlan({
      ...facts,
      selection: cells,
      triedUrls: options.urls ?? false,
      hasUnappliedSteps: prepared.hasUnappliedSteps,
      lifted: start.lift?.count,
    });
  const report = await reportOn(selection);
  const stopsRun = prepared.remembered.skipInvalid ? !report.problems.every(isOfRow) : !report.ok;
  if (stopsRun) throw new ProblemsFound(report);

  await requireKeys(engine, selection);
  if (requestsToSend(report) > 0) await requireMediaDir(selection.plan.layout, located.environment);
  options.onProgress?.({ phase: "planned", report });
  // A retry of some rows puts the whole of a new plan in force, so it answers for what that does to the others.
  const whole =
    runSettings.only && findings
      ? await reportOn(new Selection(selection.cells, { sample: runSettings.sample }))
      : report;
  const renamed = record ? undefined : await renamedJob(engine.ledger.db, located, selection.plan.layout.job);
  await requireConsent({ blobs: engine.ledger.blobs, record, selection, report, whole, changes, renamed }, options);
  if (delivers(start))
    await (await import("../delivery/try-sinks.ts")).trySinks(engine, located.name, selection, options.signal);
}

/** Throws unless the keys are set for what is left to send or collect. */
export async function requireKeys(engine: Engine, selection: Selection): Promise<void> {
  for (const [index, { lane }] of selection.plan.routes.entries()) {
    const isDue = [State.pending, State.open].some((state) => selection.requestsIn(index, state).length > 0);
    if (isDue || selection.awaitedCount(index) > 0) await engine.connection(lane);
  }
}

function delivers({ runSettings, selection }: Start): boolean {
  return (
    runSettings.sample === 0 && !runSettings.only?.isComparison && recordOutputsOf(selection.plan.layout.job).length > 0
  );
}

export async function commitStart(engine: Engine, start: Start, isRetry: boolean): Promise<void> {
  const { located, prepared, runSettings, selection } = start;
  const routes = selection.plan.routes.filter(({ origin }, index) => origin !== "earlier" && selection.uses(index));
  const lanes = [...new Map(routes.map(({ lane }) => [laneKey(lane), lane])).values()];
  const setAside = prepared.planned?.setAside;
  const setup: JobSetup = {
    ...prepared.setup,
    ...(await trialOf(engine, start)),
    history: [...(prepared.setup.history ?? []), ...(setAside ? [setAside] : [])],
    lanes,
    runSettings,
    month: await monthOf(engine.ledger.db, located.name, selection.plan.layout.job.monthly_budget_usd, engine.now()),
    delivers: delivers(start) ? bubbleAppOf(located.environment) : undefined,
    remembered: prepared.remembered as unknown as JsonObject,
  };
  await selection.states.refresh(engine.ledger);
  const { name } = located;
  const target = located.target || (start.record?.target ?? "");
  const { lateFor, missed } = start.record?.progress ?? {};
  const job = { name, target, setup, progress: { ...progressOf(selection), lateFor, missed } };
  const decision = start.lift ?? (await carryOf(engine, start));
  await requireLock(engine.ledger, name);
  await engine.change(async (change) => {
    const isOvertaken = decision && (await hasDecisionSince(change.db, decision.row.job_hash, decision.pins.seen));
    if (isOvertaken && start.lift)
      throw new RowmillError(
        "job_busy",
        "Cells were pinned while this retry was planned. Nothing was sent, so give it again.",
      );
    // A carry that is left out is made by the next start.
    if (decision && !isOvertaken) await insertDecision(change, decision.row);
    const budgetMicroUsd = budgetAtStart(prepared.budgetMicroUsd, start.record, await findJob(change.db, name));
    await startJob(
      change,
      { ...job, budgetMicroUsd, commandId: located.commandId, refreshed: located.refresh?.after },
      isRetry,
    );
    await forgetOldEvents(change, name);
    await wakeBatches(change, name, ["planned", "prepared", "accepted"]);
  });
}

async function carryOf({ ledger }: Engine, { selection: { cells }, runSettings }: Start): Promise<Draft | undefined> {
  if (!cells.pins || runSettings.sample) return undefined;
  return (await import("../../cells/decisions/draft-decision.ts")).draftCarry(ledger.blobs, cells, cells.pins);
}

/** How the plan differs from the one in force. See `reasonsToSend`. */
async function changesOf(engine: Engine, { record, prepared }: Start): Promise<Changes | "first" | undefined> {
  if (!hasRunInFull(record)) return "first";
  const { planId } = prepared.setup;
  if (planId === jobInForce(record).setup.planId) return undefined;
  return prepared.planned?.changes ?? loadChanges(engine.ledger.blobs, planId);
}

/** A sample of a job that has run in full is a trial, and the job as it stands is kept beside it. */
async function trialOf(engine: Engine, start: Start): Promise<Pick<JobSetup, "inForce" | "isTrialWaiting">> {
  const { record, runSettings } = start;
  if (!hasRunInFull(record)) return {};
  const { setup, progress, state, reason, message, remedy } = jobInForce(record);
  const isNew = ((await changesOf(engine, start)) as Changes | undefined)?.hasNewDefinition ?? false;
  if (runSettings.sample === 0) return { isTrialWaiting: isNew ? undefined : setup.isTrialWaiting };
  return { inForce: { setup, progress, state, reason, message, remedy }, isTrialWaiting: isNew || undefined };
}
