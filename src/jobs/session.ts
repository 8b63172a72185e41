import { Engine } from "../engine/engine.ts";
import { progressOf } from "../engine/schedule/advance-job.ts";
import { explainFileError } from "../ledger/drivers/storage-errors.ts";
import { hasKeptLock, jobHash, lockJob } from "../ledger/jobs/job-lock.ts";
import { blankJob, type JobRecord } from "../ledger/jobs/job-record.ts";
import { findJob, saveProgress } from "../ledger/jobs/jobs.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { openLedger } from "../ledger/open-ledger.ts";
import { removeOtherPlans } from "../plan/plan-store.ts";
import { noteDamagedPlan } from "./damaged-plan.ts";
import { driveAndDeliver } from "./delivery/drive-and-deliver.ts";
import { type JobStatus, jobStatus } from "./job-status.ts";
import { type Located, recordOf } from "./locate-job.ts";
import { lowerBudget } from "./lower-budget.ts";
import type { DriveOptions, LedgerOptions, PlanOptions } from "./options.ts";

const STATUS_EVERY_MS = 200;

export interface Session {
  engine: Engine;
  located: Located;
  /** As it was when the lock was taken. */
  record: JobRecord | undefined;
}

/** Runs `work` under the job's lock. If another process holds it, only lowers the budget if asked to, and returns the job's status. */
export async function asDriver(
  located: Located,
  options: DriveOptions & Pick<PlanOptions, "budgetUsd">,
  work: (session: Session) => Promise<JobStatus>,
): Promise<JobStatus> {
  const { name, state, environment } = located;
  const ledger = await openLedger(state, environment);
  try {
    const unlock = await lockJob(ledger, name).catch(explainFileError);
    if (!unlock) {
      const nowMs = options.clock?.now() ?? Date.now();
      const ofBudget = await lowerBudget(ledger, located, await recordOf(ledger, located), options.budgetUsd, nowMs);
      const job = await recordOf(ledger, located);
      const status = await jobStatus(ledger.db, job ?? { ...blankJob(name, Date.now()), state: "running" }, true);
      const message = `Another process is driving this job. ${ofBudget ?? "There is nothing that you need to do."}`;
      return job?.cancelled ? status : { ...status, state: "running", message };
    }
    return await inSession(ledger, located, options, work).finally(unlock);
  } finally {
    await ledger.close();
  }
}

/** For a caller that holds the job's lock. */
export async function inSession<T>(
  ledger: Ledger,
  located: Located,
  options: DriveOptions,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const { pollMs, settleMs, clock } = options;
  const hasRows = "rows" in options && options.rows !== undefined;
  const { name, environment } = located;
  const engine = new Engine(ledger, { environment, pollMs, settleMs, clock });
  try {
    for (;;) {
      try {
        return await work({ engine, located, record: await recordOf(ledger, located) });
      } catch (error) {
        // Rows that a program gave may be readable only once, and an engine that has stopped sends nothing.
        const canRepeat = "path" in located.source || (located.source.kind === "object" && located.source.job.input);
        const isNews = await noteDamagedPlan(ledger, name, error);
        if (!isNews || !canRepeat || hasRows || engine.isStopping) explainFileError(error as Error);
      }
    }
  } finally {
    await engine.stop();
    // Earlier plans go, and so does one that was made and then not started.
    if (await hasKeptLock(ledger, name))
      await removeOtherPlans(ledger.blobs, jobHash(name), (await findJob(ledger.db, name))?.setup);
  }
}

/** Drives the job as far as `options` allow, and returns its record. */
export async function drive({ engine, located }: Session, options: DriveOptions & LedgerOptions): Promise<JobRecord> {
  const { db } = engine.ledger;
  const current = async (): Promise<JobRecord> => (await findJob(db, located.name)) as JobRecord;
  let toldAtMs = 0;
  async function onTick(): Promise<void> {
    if (!options.onProgress || Date.now() - toldAtMs < STATUS_EVERY_MS) return;
    toldAtMs = Date.now();
    options.onProgress({ phase: "running", status: await jobStatus(db, await current(), true) });
  }
  await driveAndDeliver(engine, located.name, { noWait: options.wait === false, signal: options.signal, onTick }, {});
  const job = await current();
  if (job.state !== "running" || !options.signal?.aborted) return job;
  // Live calls settle while a stop waits for them, after the job's last count.
  const progress = { ...job.progress, ...progressOf(await engine.selection(job)) };
  await engine.change((change) => saveProgress(change, job, progress, job.nextAtMs));
  return current();
}
