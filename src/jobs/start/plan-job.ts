import { CarryOver } from "../../cells/carry/carry-over.ts";
import { loadEarlier } from "../../cells/carry/earlier.ts";
import { Cells } from "../../cells/cells.ts";
import { Cause, type Changes } from "../../cells/changes.ts";
import { planAllReady } from "../../cells/pipeline/plan-ready.ts";
import { laterTries } from "../../cells/redo/next-tries.ts";
import { renewRedos } from "../../cells/redo/plan-redo.ts";
import type { InputFile } from "../../connectors/formats/input-file.ts";
import type { Rows } from "../../connectors/sources/open-rows.ts";
import { sourceQueryOf } from "../../connectors/sources/source.ts";
import type { Job } from "../../definition/job-schema.ts";
import { isPath } from "../../definition/places.ts";
import { withComputedColumns } from "../../definition/program/row-functions.ts";
import { hasDecisionSince } from "../../ledger/jobs/decisions.ts";
import { jobHash } from "../../ledger/jobs/job-lock.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import { makePlan, type Planned } from "../../plan/make-plan.ts";
import { followUpRoutes } from "../../plan/pipeline/follow-up-routes.ts";
import type { Plan, Route } from "../../plan/plan.ts";
import { addSegment } from "../../plan/segments/segment.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { hostsOf } from "../../providers/provider-hosts.ts";
import { collectBuffers } from "../../threads/buffer-pool.ts";
import type { Located } from "../locate-job.ts";
import type { PlanOptions } from "../options.ts";
import { isOfRow } from "./check-report.ts";
import { type FetchedInput, fetchInput } from "./fetched-input.ts";

export interface PlannedJob extends Planned {
  /** As they stand in the ledger. */
  cells: Cells;
  /** Absent for a job's first plan. */
  changes: Changes | undefined;
  /** The prefix of the past cells that it has stored, if any. */
  setAside: string | undefined;
}

interface PlanContext {
  ledger: Ledger | undefined;
  /** The job as it is in force, whose cells the plan carries on. */
  record: JobRecord | undefined;
  nowMs: number;
  /** False only checks. The ledger's blobs must then be `ScratchBlobs`, since some jobs' rows are stored all the same. */
  store: boolean;
  comparison?: Plan["comparison"];
  /** The rows of the job's source, if the caller has read them. */
  fetched?: InputFile;
  /** Of the earlier plan's cells that do not go on, those to store: all, or those of the row that this finds. Default: none. */
  setsAside?: "all" | ((plan: Plan) => Promise<number>);
}

/** Reads and checks every row of a described job, and gives each cell what the job already has for it. */
export async function planJob(
  located: Located,
  job: Job,
  options: PlanOptions,
  context: PlanContext,
): Promise<PlannedJob> {
  if (job.input && !isPath(job.input) && !options.rows && !context.fetched && located.source.kind !== "edition") {
    const fetched = (await fetchInput(located, job.input, sourceQueryOf(job.input, job), options)) as FetchedInput;
    return planJob(located, job, options, { ...context, fetched }).finally(fetched.remove);
  }
  const { ledger, nowMs, store } = context;
  // Pinned cells are found by their rows.
  const isPinned = ledger !== undefined && (await hasDecisionSince(ledger.db, jobHash(located.name), 0));
  const { outdatedRedos, ...planned } = await carriedPlan(located, job, options, context, isPinned);
  const { plan, changes } = planned;
  if (changes) collectBuffers();
  if (ledger && outdatedRedos?.size) {
    const target = { name: located.name, ledger, plan, hosts: hostsOf(located.environment), nowMs };
    addSegment(plan, await renewRedos(target, planned.leaders, outdatedRedos));
  }
  if (planned.problems.every(isOfRow)) {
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
    if (ledger && planned.problems.every(isOfRow)) await planAllReady(located.name, ledger, made);
    return made;
  };
  const cells = await cellsOfPlan();
  plan.madeAt = cells.states.revision;
  const tries = ledger && (await laterTries(ledger, cells, (position) => changes?.causes[position] !== Cause.carried));
  if (!tries?.positions.length) return { ...planned, cells };
  addSegment(plan, tries);
  return { ...planned, cells: await cellsOfPlan() };
}

type Carried = Omit<PlannedJob, "cells"> & { outdatedRedos: Map<Route, number[]> | undefined };

function rowsToPlan({ source }: Located, { rows }: PlanOptions, fetched: InputFile | undefined): Rows | undefined {
  if (source.kind === "edition") return source.file;
  if (source.kind !== "object" || source.computed.length === 0) return rows ?? fetched;
  if (rows) return withComputedColumns(rows, source.computed);
  throw new RowmillError(
    "missing_input",
    "A prompt or a when that is a function is given your own objects, so pass them as rows.",
  );
}

/** Nothing that this returns holds the earlier plan, so that is never in memory beside the new one's cells. */
async function carriedPlan(
  located: Located,
  job: Job,
  options: PlanOptions,
  { ledger, record, nowMs, store, comparison, setsAside, fetched }: PlanContext,
  needsRows: boolean,
): Promise<Carried> {
  const { signal, onProgress } = options;
  const rows = rowsToPlan(located, options, fetched);
  if (!job.input && !rows) throw new RowmillError("missing_input", 'The job names no data file. Add "input: FILE".');
  const carryOver =
    ledger && record && record.setup.lost !== "plan"
      ? new CarryOver(ledger.blobs, await loadEarlier(ledger, record.setup), options)
      : undefined;
  const planned = await makePlan({
    name: located.name,
    job,
    rows,
    folder: options.folder === false ? undefined : located.folder,
    hosts: hostsOf(located.environment),
    nowMs,
    blobs: store ? ledger?.blobs : undefined,
    scratch: ledger?.blobs,
    needsRows,
    urls: options.urls ?? false,
    allowPrivate: located.allowPrivate,
    earlier: carryOver,
    signal,
    onRows: onProgress && ((count) => onProgress({ phase: "checking", rows: count })),
  });
  const { plan } = planned;
  plan.comparison = comparison;
  const { changes, outdatedRedos } = (await carryOver?.finish(plan)) ?? {};
  const isSound = planned.problems.every(isOfRow);
  const setAside =
    setsAside && isSound
      ? await carryOver?.setAside(located.name, setsAside === "all" ? undefined : await setsAside(plan))
      : undefined;
  return { ...planned, changes, outdatedRedos, setAside };
}
