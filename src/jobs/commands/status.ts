import { hasDriver } from "../../ledger/jobs/job-lock.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import { listJobs } from "../../ledger/jobs/jobs.ts";
import { hasWorkers } from "../../ledger/jobs/presence.ts";
import type { Ledger } from "../../ledger/ledger.ts";

import { jobInForce } from "../in-force.ts";
import { locateByName } from "../job-name.ts";
import { type JobStatus, jobStatus } from "../job-status.ts";
import { openWholeLedger, withJob } from "../locate-job.ts";
import type { LedgerOptions, Target } from "../options.ts";

/** Where a job stands, by the ledger. It calls no provider, and works while the job is being run. */
export async function status(target: Target, options: LedgerOptions = {}): Promise<JobStatus> {
  return withJob(await locateByName(target, options), statusFromOutside);
}

/** Every job in a ledger, the latest to be started first. */
export async function jobs(options: LedgerOptions = {}): Promise<JobStatus[]> {
  const ledger = await openWholeLedger(options);
  if (!ledger) return [];
  try {
    return await Promise.all((await listJobs(ledger.db)).map((job) => statusFromOutside(ledger, job)));
  } finally {
    await ledger.close();
  }
}

/** For a caller that does not hold the job's lock. A trial is shown only while it is under way. */
export async function statusFromOutside(ledger: Ledger, record: JobRecord): Promise<JobStatus> {
  const job = record.state === "running" ? record : jobInForce(record);
  const isDriven = job.state === "running" && ((await hasWorkers(ledger, job)) || (await hasDriver(ledger, job.name)));
  return jobStatus(ledger.db, job, isDriven);
}
