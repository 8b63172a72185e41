import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { ScratchBlobs } from "../../blobs/scratch-blobs.ts";
import { planAllReady } from "../../cells/pipeline/plan-ready.ts";
import { cellsOfRow } from "../../cells/some-cells.ts";
import { isPath } from "../../definition/places.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import { openLedger, openLedgerIfAny } from "../../ledger/open-ledger.ts";
import type { Plan } from "../../plan/plan.ts";
import { imagesAreUnchanged, loadPlan } from "../../plan/plan-store.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { jobInForce } from "../in-force.ts";
import { locateByName } from "../job-name.ts";
import { type Located, recordOf, unknownJob } from "../locate-job.ts";
import { requireSameSteps } from "../nameless-jobs.ts";
import type { PlanOptions, Target } from "../options.ts";
import { type JobFlags, rememberedOf } from "../remembered.ts";
import { isOfRow, ProblemsFound, unplannedReport } from "../start/check-report.ts";
import { chooseRows } from "../start/choose-rows.ts";
import { describeJob } from "../start/describe-job.ts";
import { flagsInForce } from "../start/flags-in-force.ts";
import { planJob } from "../start/plan-job.ts";
import { descriptionStamp, digestsOf, renewed, withFileDigests } from "../start/plan-signature.ts";
import { hasNoRowsOfItsOwn } from "../start/prepare-run.ts";
import { withSameEndings } from "../start/same-endings.ts";
import { explainRow, type Subject } from "../views/explain-row.ts";
import type { ShownRow } from "../views/row-schema.ts";

export interface ShowOptions extends PlanOptions {
  /** A key, a group, or a row's number as in `row:7`. */
  row: string;
  /** Only this step. */
  step?: string;
}

/** Explains one row: what is or will be sent, what came back, and its cost. Needs no key and stores nothing. */
export async function show(target: Target, options: ShowOptions): Promise<ShownRow> {
  const located = await locateByName(target, options);
  const existing = await openLedgerIfAny(located.state, located.environment);
  if (existing) return showIn(existing, located, options).finally(() => existing.close());
  if (located.source.kind === "stored") throw await unknownJob(undefined, located);
  const folder = await mkdtemp(join(tmpdir(), "rowmill-show-"));
  try {
    const empty = await openLedger(folder, {});
    return await showIn(empty, located, options).finally(() => empty.close());
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export async function showIn(stored: Ledger, located: Located, options: ShowOptions): Promise<ShownRow> {
  if (typeof options.row !== "string" || options.row.replaceAll(",", "").trim() === "")
    throw new RowmillError("invalid_option", "Name a row by its key, its group, or its number as in row:7.");
  const latest = await recordOf(stored, located);
  if (!latest && located.source.kind === "stored") throw await unknownJob(stored, located);
  const record = latest && jobInForce(latest);
  const blobs = new ScratchBlobs(stored.blobs);
  const ledger = { ...stored, blobs };
  try {
    const flags = flagsInForce(located, options, record, true);
    const isStored = record !== undefined && (await holdsStill(ledger, located, record, flags, options));
    const { rows, ...subject } = isStored
      ? await fromStoredPlan(ledger, record, options)
      : await fromNewPlan(ledger, located, record, flags, options);
    const explained = await explainRow({ ...subject, ledger, index: rows[0] as number }, options.step);
    return { job: located.name, rows_named: rows.length, is_preview: !isStored, ...explained };
  } finally {
    await blobs.discard();
  }
}

type Found = Pick<Subject, "cells" | "history"> & { rows: number[] };

/** Whether the stored plan is the one that planning again would give, or all that there is to go by. */
async function holdsStill(
  { blobs }: Ledger,
  located: Located,
  record: JobRecord,
  flags: JobFlags,
  options: ShowOptions,
): Promise<boolean> {
  const { source, folder } = located;
  if (hasNoRowsOfItsOwn(located, options)) {
    requireSameSteps(located, record);
    return true;
  }
  const last = rememberedOf(record);
  if (options.rows || options.keepDone || !last?.input || record.setup.lost) return false;
  // A source is not read again only to explain a row.
  if (!isPath(last.input) && !options.input) return true;
  const input = resolve(folder, last.input);
  if (("path" in source && !existsSync(source.path)) || (!options.input && !existsSync(input))) return true;
  const stamp = await descriptionStamp(located, flags, last.skipInvalid);
  const description = withFileDigests(stamp, await digestsOf(located, last.files));
  const { planSignature, planId } = record.setup;
  return (await renewed(planSignature, description, input)) !== undefined && imagesAreUnchanged(blobs, planId);
}

async function fromStoredPlan(ledger: Ledger, { name, setup }: JobRecord, { row }: ShowOptions): Promise<Found> {
  const plan: Plan = await loadPlan(ledger.blobs, setup);
  const rows = await chooseRows(ledger.blobs, plan, [row]);
  const cells = await cellsOfRow(ledger, plan, rows[0] as number);
  await planAllReady(name, ledger, cells);
  return { rows, cells, history: setup.history ?? [] };
}

async function fromNewPlan(
  ledger: Ledger,
  located: Located,
  record: JobRecord | undefined,
  flags: JobFlags,
  options: ShowOptions,
): Promise<Found> {
  const described = await describeJob(located, flags);
  if (!described.job) throw new ProblemsFound(unplannedReport(described.problems));
  const job = await withSameEndings(described.job, ledger, record);
  let chosen: Promise<number[]> | undefined;
  const rowsIn = (plan: Plan): Promise<number[]> => (chosen ??= chooseRows(ledger.blobs, plan, [options.row]));
  const setsAside = async (plan: Plan): Promise<number> => (await rowsIn(plan))[0] as number;
  const planned = await planJob(located, job, options, { ledger, record, nowMs: Date.now(), store: true, setsAside });
  const problems = [...described.problems, ...planned.problems].filter((problem) => !isOfRow(problem));
  if (problems.length > 0) throw new ProblemsFound(unplannedReport(problems));
  const { plan, cells, setAside } = planned;
  return {
    rows: await rowsIn(plan),
    cells,
    history: [...(record?.setup.history ?? []), ...(setAside ? [setAside] : [])],
  };
}
