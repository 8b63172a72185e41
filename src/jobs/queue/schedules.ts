import { isDeepStrictEqual } from "node:util";
import { Cron } from "croner";
import { excerpt } from "../../definition/template-error.ts";
import type { AnyJob, Schedule } from "../../ledger/jobs/job-record.ts";
import { findAnyJob, jobsScheduledBy, saveJob } from "../../ledger/jobs/jobs.ts";
import { type Change, change, type Ledger } from "../../ledger/ledger.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { latestEdition } from "../drafts/drafts.ts";
import { queueRefresh } from "./queue-command.ts";

/** Throws unless it is five fields of cron that fire again, in a zone that exists. */
export function nextFiring({ cron, timezone }: Schedule, afterMs: number): number {
  const refuse = (fact: string): never => {
    throw new RowmillError(
      "invalid_value",
      `${fact} A schedule is five fields of cron, such as 0 6 * * 1 for six on Mondays, with a timezone such as Europe/Berlin.`,
    );
  };
  if (cron.trim().split(/\s+/).length !== 5) refuse(`${excerpt(cron)} is no schedule.`);
  let next: Date | null;
  try {
    next = new Cron(cron, { timezone }).nextRun(new Date(afterMs));
  } catch {
    return refuse(`${excerpt(cron)} in ${excerpt(timezone)} is no schedule.`);
  }
  return next?.getTime() ?? refuse(`${excerpt(cron)} never comes.`);
}

/** With no schedule, it takes the job's away. */
export async function putSchedule(write: Change, job: AnyJob, schedule: Schedule | undefined): Promise<void> {
  const { input } = latestEdition(job);
  if (isDeepStrictEqual(schedule, job.caller?.schedule)) return;
  if (schedule && !input.url)
    throw new RowmillError("no_source", "A schedule reads the job's source again, so the job needs an input_url.");
  const caller = job.caller && { ...job.caller, schedule };
  await saveJob(write, { ...job, caller, scheduledAtMs: schedule && nextFiring(schedule, write.nowMs) });
}

/**
 * Queues a refresh of each job whose time has come, and moves that time on in the same write. So one server of several
 * fires it, and times that were missed, or that came while the job was running, fire once.
 */
export async function fireSchedules(ledger: Ledger, nowMs: number): Promise<void> {
  for (const name of await jobsScheduledBy(ledger.db, nowMs)) {
    await change(ledger, nowMs, async (write) => {
      const job = await findAnyJob(write.db, name);
      const schedule = job?.caller?.schedule;
      if (!job || !schedule || (job.scheduledAtMs ?? Infinity) > nowMs || job.state === "running" || job.command)
        return;
      const moved = { ...job, scheduledAtMs: nextFiring(schedule, nowMs) };
      // A person starts a job for the first time, and lifts a cancel.
      if (job.applied?.input.url && !job.cancelled) await queueRefresh(write, moved, {}, { isLocked: false });
      else await saveJob(write, moved);
    });
  }
}
