import { Engine } from "../../engine/engine.ts";
import { driveJob } from "../../engine/schedule/drive-job.ts";
import { lockJob } from "../../ledger/jobs/job-lock.ts";
import { cancelJob, findAnyJob, saveJob, sideJobsOf } from "../../ledger/jobs/jobs.ts";
import { comparisonHolderOf } from "../../ledger/jobs/side-jobs.ts";
import type { Change, Ledger } from "../../ledger/ledger.ts";
import type { Located } from "../locate-job.ts";
import type { DriveOptions, LedgerOptions } from "../options.ts";
import { tidySideJob } from "./run-variants.ts";

export const COMPARISON_CANCELLED =
  "The comparison was cancelled. The answers that had come are kept for the next one.";

/** Whoever drives the job's comparison then stops its open batches. */
export async function stopComparison(write: Change, job: string): Promise<void> {
  for (const { name } of await sideJobsOf(write.db, job)) await cancelJob(write, name);
  const holder = await findAnyJob(write.db, comparisonHolderOf(job));
  if (holder) await saveJob(write, { ...holder, cancelled: true });
}

/** Drives the variants of a stopped comparison that nobody else does. */
export async function collectCancelled(
  ledger: Ledger,
  { name: job, environment }: Located,
  { pollMs, settleMs, clock, wait, signal }: DriveOptions & LedgerOptions,
): Promise<void> {
  async function collect(name: string): Promise<void> {
    const unlock = await lockJob(ledger, name);
    if (!unlock) return;
    const engine = new Engine(ledger, { environment, pollMs, settleMs, clock });
    try {
      await driveJob(engine, name, { noWait: wait === false, signal }).finally(() => engine.stop());
      await tidySideJob(ledger, name, true);
    } finally {
      await unlock();
    }
  }
  const cancelled = (await sideJobsOf(ledger.db, job)).filter((side) => side.cancelled);
  for (const outcome of await Promise.allSettled(cancelled.map(({ name }) => collect(name))))
    if (outcome.status === "rejected") throw outcome.reason;
}
