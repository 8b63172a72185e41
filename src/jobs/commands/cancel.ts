import { hasDriver } from "../../ledger/jobs/job-lock.ts";
import { blankJob } from "../../ledger/jobs/job-record.ts";
import { sideJobsOf } from "../../ledger/jobs/jobs.ts";
import { change } from "../../ledger/ledger.ts";
import { openLedgerIfAny } from "../../ledger/open-ledger.ts";
import { requireJob } from "../change-job.ts";
import { COMPARISON_CANCELLED, collectCancelled, stopComparison } from "../compare/stop-comparison.ts";
import { locateByName } from "../job-name.ts";
import { type JobStatus, jobStatus } from "../job-status.ts";
import { type Located, withJob } from "../locate-job.ts";
import type { DriveOptions, LedgerOptions, Target } from "../options.ts";
import { stopJob } from "../queue/stop-job.ts";
import { asDriver, drive } from "../session.ts";

type CancelOptions = LedgerOptions & DriveOptions;

/**
 * Stops submitting, cancels what the provider lets us cancel, and keeps what finished. A comparison of the job stops too.
 * If another process is driving the job, that one does the work and this returns at once. If the provider
 * could not be told, `reason` says why, and the call can be repeated.
 */
export async function cancel(target: Target, options: CancelOptions = {}): Promise<JobStatus> {
  const located = await locateByName(target, options);
  const [run, comparison] = await Promise.allSettled([cancelRun(located, options), cancelComparison(located, options)]);
  if (comparison.status === "rejected") throw comparison.reason;
  if (run.status === "fulfilled") return comparison.value ? withComparison(run.value, comparison.value) : run.value;
  // A comparison may come before the job's first run.
  if (comparison.value && run.reason.code === "unknown_job") return comparison.value;
  throw run.reason;
}

/** Each has the job's spend as it was when its own batches were in, and the later of them has less reserved. */
function withComparison(run: JobStatus, comparison: JobStatus): JobStatus {
  const { spent_usd, reserved_usd } = comparison.reserved_usd < run.reserved_usd ? comparison : run;
  return { ...run, spent_usd, reserved_usd, message: `${run.message} ${comparison.message}`.trim() };
}

/** Nothing if the job has no comparison under way. */
async function cancelComparison(located: Located, options: CancelOptions): Promise<JobStatus | undefined> {
  const { name, state, environment } = located;
  const nowMs = options.clock?.now() ?? Date.now();
  const ledger = await openLedgerIfAny(state, environment);
  try {
    if (!ledger || (await sideJobsOf(ledger.db, name)).length === 0) return undefined;
    await change(ledger, nowMs, (write) => stopComparison(write, name));
    await collectCancelled(ledger, located, options);
    const isOver = (await sideJobsOf(ledger.db, name)).length === 0;
    const message = isOver ? COMPARISON_CANCELLED : "The comparison is being stopped, and still has open batches.";
    return await jobStatus(
      ledger.db,
      { ...blankJob(name, nowMs), state: "cancelled", reason: "cancelled", message },
      false,
    );
  } finally {
    await ledger?.close();
  }
}

function cancelRun(located: Located, options: CancelOptions): Promise<JobStatus> {
  return withJob(located, async (ledger, { name, state }) => {
    const isAboutToStart = state === "finished" && (await hasDriver(ledger, name));
    await change(ledger, options.clock?.now() ?? Date.now(), async (write) =>
      stopJob(write, await requireJob(write.db, name), isAboutToStart),
    );
    // The command line may bring the budget of a run, which a cancel does not set.
    return asDriver(located, { ...options, budgetUsd: undefined }, async (session) =>
      jobStatus(ledger.db, await drive(session, options), false),
    );
  });
}
