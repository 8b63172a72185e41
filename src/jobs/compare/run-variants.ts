import { removeBlobs } from "../../blobs/remove-blobs.ts";
import type { Engine } from "../../engine/engine.ts";
import { progressOf } from "../../engine/schedule/advance-job.ts";
import { activeBatches, wakeBatches } from "../../ledger/batches/batches.ts";
import { jobTotals } from "../../ledger/batches/totals.ts";
import { jobHash } from "../../ledger/jobs/job-lock.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import type { JobSetup, RunSettings } from "../../ledger/jobs/job-setup.ts";
import { findJob, startJob } from "../../ledger/jobs/jobs.ts";
import { removeRecord } from "../../ledger/jobs/remove-job.ts";
import { payerOf } from "../../ledger/jobs/side-jobs.ts";
import { change, type Ledger } from "../../ledger/ledger.ts";
import { laneKey } from "../../plan/plan.ts";
import { planPrefix, removeOtherPlans, savePlan } from "../../plan/plan-store.ts";
import { inputImageKey } from "../../plan/render/image-marks.ts";
import { formatUsd } from "../../problems/format-amounts.ts";
import type { Variant } from "./variants.ts";

export interface Allowance {
  /** What the job's comparisons had cost when this one first began. */
  beforeMicroUsd: number;
  /** For its side jobs, which count what all the job's comparisons cost. */
  budgetMicroUsd: number | undefined;
  /** The budget that sets that limit, for a message. */
  budgetName: string;
}

/** What the variants may spend between them. A comparison that is taken up again does not get its budget afresh. */
export async function allowanceOf(
  { db }: Ledger,
  side: string,
  asked: string,
  limits: { ownMicroUsd: number | undefined; jobMicroUsd: number | undefined },
): Promise<Allowance> {
  const [compared, all, last] = [
    await jobTotals(db, side),
    await jobTotals(db, payerOf(side)),
    await findJob(db, side),
  ];
  const isResumed = last?.setup.runSettings.asked === asked;
  const beforeMicroUsd = isResumed ? Number(last.setup.remembered.beforeMicroUsd) : compared.spentMicroUsd;
  const ofOwn = beforeMicroUsd + (limits.ownMicroUsd ?? Infinity);
  const most = Math.min(ofOwn, (limits.jobMicroUsd ?? Infinity) - (all.spentMicroUsd - compared.spentMicroUsd));
  const [whose, microUsd = Infinity] =
    most === ofOwn ? ["comparison", limits.ownMicroUsd] : ["job", limits.jobMicroUsd];
  const budgetName =
    microUsd === Infinity ? "the job's budget" : `the ${whose}'s budget of ${formatUsd(microUsd / 1e6)}`;
  return { beforeMicroUsd, budgetMicroUsd: most === Infinity ? undefined : Math.max(0, most), budgetName };
}

export async function startVariant(
  engine: Engine,
  { name, planned }: Variant,
  runSettings: RunSettings,
  { beforeMicroUsd, budgetMicroUsd }: Allowance,
): Promise<void> {
  const { plan } = planned;
  await savePlan(engine.ledger.blobs, plan, planned.leaders, {});
  const selection = await engine.selections.of({ planId: plan.id, segments: [], runSettings }, { made: planned.cells });
  const used = plan.routes.filter((_, route) => selection.uses(route));
  const setup: JobSetup = {
    planId: plan.id,
    planSignature: "",
    segments: [],
    inherited: plan.parts.filter((key) => !key.startsWith(planPrefix(plan.id))),
    lanes: [...new Map(used.map(({ lane }) => [laneKey(lane), lane])).values()],
    runSettings,
    remembered: { beforeMicroUsd },
  };
  const start = { name, target: "", setup, progress: progressOf(selection), budgetMicroUsd, commandId: undefined };
  await engine.change(async (write) => {
    await startJob(write, start, true);
    await wakeBatches(write, name, ["planned", "prepared", "accepted"]);
  });
}

/** The rest of the file is not a comparison's to run, so it may end with rows pending. */
export function isComplete({ state, reason }: JobRecord): boolean {
  return state === "finished" || reason === "rows_pending";
}

/**
 * Removes the plans that a side job does not need, and with `isOver` the job too. Its batches stay, for the bill and
 * for the run that will want their answers. The caller holds its lock.
 */
export async function tidySideJob(ledger: Ledger, name: string, isOver: boolean): Promise<void> {
  if (isOver && (await activeBatches(ledger.db, name)).length === 0)
    await change(ledger, Date.now(), (write) => removeRecord(write, name));
  const record = await findJob(ledger.db, name);
  await removeOtherPlans(ledger.blobs, jobHash(name), record?.setup);
  if (!record) await removeBlobs(ledger.blobs, inputImageKey(name, ""), () => true);
}
