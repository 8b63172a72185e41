import { CarryOver } from "../../cells/carry/carry-over.ts";
import { loadEarlier } from "../../cells/carry/earlier.ts";
import { Cells } from "../../cells/cells.ts";
import { Cause, type Changes } from "../../cells/changes.ts";
import { planAllReady } from "../../cells/pipeline/plan-ready.ts";
import { laterTries } from "../../cells/redo/next-tries.ts";
import { renewRedos } from "../../cells/redo/plan-redo.ts";
import type { Job } from "../../definition/job-schema.ts";
import { hasDecisionSince } from "../../ledger/jobs/decisions.ts";
import { jobHash } from "../../ledger/jobs/job-lock.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import { makePlan, type Planned } from "../../plan/make-plan.ts";
import { followUpRoutes } from "../../plan/pipeline/follow-up-routes.ts";
import type { Plan } from "../../plan/plan.ts";
import { addSegment } from "../../plan/segments/segment.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Located } from "../locate-job.ts";
import type { PlanOptions } from "../options.ts";
import { hostsOf } from "./plan-signature.ts";

export interface PlannedJob extends Planned {
  /** As they stand in the ledger. */
  cells: Cells;
  /** These two are absent for a job's first plan. */
  changes: Changes | undefined;
  carryOver: CarryOver | undefined;
}

export interface PlanContext {
  ledger: Ledger | undefined;
  /** The job as it is in force, whose cells the plan carries on. */
  record: JobRecord | undefined;
  nowMs: number;
  /** False only checks. The ledger's blobs must then be `ScratchBlobs`, since some jobs' rows are stored all the same. */
  store: boolean;
  comparison?: Plan["comparison"];
}

/** Reads and checks every row of a described job, and gives each cell what the job already has for it. */
export async function planJob(
  located: Located,
  job: Job,
  options: PlanOptions,
  { ledger, record, nowMs, store, comparison }: PlanContext,
): Promise<PlannedJob> {
  const { signal, onProgress } = options;
  const rows = located.source.kind === "edition" ? located.source.file : options.rows;
  if (!job.input && !rows) throw new RowmillError("missing_input", 'The job names no data file. Add "input: FILE".');
  const carryOver =
    ledger && record && record.setup.lost !== "plan"
      ? new CarryOver(ledger.blobs, await loadEarlier(ledger, record.setup), options)
      : undefined;
  // Pinned cells are found by their rows.
  const isPinned = ledger !== undefined && (await hasDecisionSince(ledger.db, jobHash(located.name), 0));
  const planned = await makePlan({
    name: located.name,
    job,
    rows,
    folder: options.folder === false ? undefined : located.folder,
    hosts: hostsOf(located.environment),
    nowMs,
    blobs: store ? ledger?.blobs : undefined,
    scratch: ledger?.blobs,
    needsRows: isPinned,
    urls: options.urls ?? false,
    earlier: carryOver,
    signal,
    onRows: onProgress && ((count) => onProgress({ phase: "checking", rows: count })),
  });
  const { plan } = planned;
  plan.comparison = comparison;
  const { changes, outdatedRedos } = (await carryOver?.finish(plan)) ?? {};
  if (ledger && outdatedRedos?.size) {
    const target = { name: located.name, ledger, plan, hosts: hostsOf(located.environment), nowMs };
    addSegment(plan, await renewRedos(target, planned.leaders, outdatedRedos));
  }
  if (planned.problems.every(({ index }) => index !== undefined)) {
    const target = { name: located.name, plan, hosts: hostsOf(located.environment), nowMs };
    await followUpRoutes(target, plan.routes).then(
      (routes) => plan.routes.push(...routes),
      (error: unknown) =>
        error instanceof RowmillError ? planned.problems.unshift(...error.problems) : Promise.reject(error),
    );
  }
  const unsaved = { leaders: planned.leaders, pins: store || isPinned ? undefined : ("none" as const) };
  const cellsOfPlan = async (): Promise<Cells> => {
    const made = await Cells.of(plan, ledger, unsaved);
    const isSound = planned.problems.every(({ index }) => index !== undefined);
    if (ledger && isSound) await planAllReady(located.name, ledger, made);
    return made;
  };
  const cells = await cellsOfPlan();
  plan.madeAt = cells.states.revision;
  const tries = ledger && (await laterTries(ledger, cells, (position) => changes?.causes[position] !== Cause.carried));
  if (!tries?.positions.length) return { ...planned, cells, changes, carryOver };
  addSegment(plan, tries);
  return { ...planned, cells: await cellsOfPlan(), changes, carryOver };
}
