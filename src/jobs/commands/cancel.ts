import { hasDriver } from "../../ledger/jobs/job-lock.ts";
import { change } from "../../ledger/ledger.ts";
import { requireJob } from "../change-job.ts";
import { locateByName } from "../job-name.ts";
import { type JobStatus, jobStatus } from "../job-status.ts";
import { withJob } from "../locate-job.ts";
import type { DriveOptions, LedgerOptions, Target } from "../options.ts";
import { stopJob } from "../queue/stop-job.ts";
import { asDriver, drive } from "../session.ts";

/**
 * Stops submitting, cancels what the provider lets us cancel, and keeps what finished. If another
 * process is driving the job, that one does the work and this returns at once. If the provider
 * could not be told, `reason` says why, and the call can be repeated.
 */
export async function cancel(target: Target, options: LedgerOptions & DriveOptions = {}): Promise<JobStatus> {
  const located = await locateByName(target, options);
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
