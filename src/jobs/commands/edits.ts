import { resolve } from "node:path";
import type { Output } from "../../definition/job-schema.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import { findJob } from "../../ledger/jobs/jobs.ts";
import { loadLayout } from "../../plan/plan-store.ts";
import type { Deciding } from "../decisions/decide.ts";
import { importSheet, type SheetImported, type SheetOptions } from "../decisions/import-sheet.ts";
import { listPins, type PinnedCell } from "../decisions/list-pins.ts";
import { type CellChoice, type CellsPinned, pinRows } from "../decisions/pin-rows.ts";
import { finishRun } from "../finish-run.ts";
import { jobInForce } from "../in-force.ts";
import { locateByName } from "../job-name.ts";
import type { JobStatus } from "../job-status.ts";
import { withJob } from "../locate-job.ts";
import type { LedgerOptions, OutputOptions, Target } from "../options.ts";
import { asDriver } from "../session.ts";
import { withPresentOutputs } from "../stored-results.ts";
import { exportJob } from "./export-job.ts";
import { statusFromOutside } from "./status.ts";

type Common = LedgerOptions & OutputOptions;
export type ImportOptions = Common & SheetOptions;
export type PinOptions = Common & CellChoice;

interface WithStatus {
  /** Its `outputs` are those that this command wrote. */
  status: JobStatus;
}
export type Imported = SheetImported & WithStatus;
export type Pinned = CellsPinned & WithStatus;

/** Takes the result cells that a person changed in one of the job's tables as edits, and pins them. */
export function importEdits(target: Target, file: string, options: ImportOptions = {}): Promise<Imported> {
  const path = resolve(options.folder || ".", file);
  return decideOn(target, options, (deciding, outputs) => importSheet(deciding, path, options, outputs));
}

/** Pins the chosen cells to the values that they show. */
export function approve(target: Target, options: PinOptions): Promise<Pinned> {
  return decideOn(target, options, (deciding, outputs) => pinRows(deciding, "approval", options, outputs));
}

/** Pins the chosen cells to the values that they had before their latest edit, restore, redo or change of step. */
export function restore(target: Target, options: PinOptions): Promise<Pinned> {
  return decideOn(target, options, (deciding) => pinRows(deciding, "restore", options));
}

/** The stale cells and the edits that have no row, or with `all` every pinned cell too. */
export async function edits(target: Target, options: LedgerOptions & { all?: boolean } = {}): Promise<PinnedCell[]> {
  const located = await locateByName(target, options);
  return withJob(located, async (ledger, { name }) => (await listPins(ledger, name, options)).pins);
}

/** The outputs of a job that has finished are written again. Those of any other are left to the run that finishes it. */
async function decideOn<Result extends { cells: number }>(
  target: Target,
  { dryRun: _, ...options }: Common & { dryRun?: boolean },
  act: (deciding: Deciding, outputs: Output[] | undefined) => Promise<Result>,
): Promise<Result & WithStatus> {
  const located = await locateByName(target, options);
  const { result, status, mayWrite, isToDeliver } = await withJob(located, async (ledger, before) => {
    const { job } = await loadLayout(ledger.blobs, jobInForce(before).setup.planId);
    const { outputs } = await withPresentOutputs(located, jobInForce(before), job);
    const result = await act({ ledger, name: before.name }, outputs);
    const record = (await findJob(ledger.db, before.name)) as JobRecord;
    const { state, setup } = jobInForce(record);
    const isWhole = state === "finished" && setup.runSettings.sample === 0;
    const mayWrite = result.cells > 0 && isWhole && !record.caller && Boolean(outputs?.length);
    const isToDeliver = before.state === "finished" && record.state === "running" && !record.isServed;
    return { result, status: await statusFromOutside(ledger, record), mayWrite, isToDeliver };
  });
  const { state, name, environment, signal, rawCells, allowShrink, folder } = options;
  const exported = { state, name, environment, signal, rawCells, allowShrink, folder };
  if (isToDeliver) return { ...result, status: await asDriver(located, {}, (session) => finishRun(session, exported)) };
  return { ...result, status: mayWrite ? await exportJob(target, exported) : { ...status, outputs: [] } };
}
