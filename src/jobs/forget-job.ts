import { answersKey, batchOfKey, StoredAnswer } from "../answers/answer-file.ts";
import { readIntactAnswers } from "../answers/find-damage.ts";
import { BlobRanges } from "../blobs/blob-ranges.ts";
import { removeBlobs } from "../blobs/remove-blobs.ts";
import { PastCells } from "../cells/carry/past-cells.ts";
import { decisionsPrefix } from "../cells/decisions/decision-store.ts";
import { pinnedMedia } from "../cells/decisions/pinned-media.ts";
import { Selections } from "../cells/selections.ts";
import { feedsPrefix } from "../connectors/sinks/feed/feed-history.ts";
import { writtenPrefix } from "../connectors/sinks/files/written-files.ts";
import { OPEN_STATES } from "../ledger/batches/batch.ts";
import { activeBatches } from "../ledger/batches/batches.ts";
import { allDecisions, decisionsSince } from "../ledger/jobs/decisions.ts";
import { jobHash, lockJob } from "../ledger/jobs/job-lock.ts";
import type { JobRecord } from "../ledger/jobs/job-record.ts";
import { listJobs, sideJobsOf } from "../ledger/jobs/jobs.ts";
import { removeJob, removeRecord, storedAnswers } from "../ledger/jobs/remove-job.ts";
import { change, type Ledger, type Sql } from "../ledger/ledger.ts";
import { servedPrefix } from "../ledger/service/served-prefix.ts";
import { inputImageKey } from "../plan/render/image-marks.ts";
import { advise } from "../problems/remedies.ts";
import { RowmillError } from "../problems/rowmill-error.ts";
import { jobInForce } from "./in-force.ts";
import { type JobStatus, jobStatus } from "./job-status.ts";

export interface RemovalOptions {
  /** Remove the named job without asking. */
  yes?: boolean;
  confirm?(status: JobStatus): boolean | Promise<boolean>;
}

/** Removes a job with its results and their media, except what another job shares. Returns the bytes freed. */
export async function forgetJob(ledger: Ledger, job: JobRecord, options: RemovalOptions): Promise<number> {
  const { db, blobs } = ledger;
  if ((await activeBatches(db, job.name)).some(({ state }) => OPEN_STATES.includes(state))) {
    throw new RowmillError("job_busy", `"${job.name}" has open batches. Cancel it, or let it finish, first.`);
  }
  const sides = await sideJobsOf(db, job.name);
  if (sides.some(({ state }) => state === "running"))
    throw new RowmillError(
      "job_busy",
      `"${job.name}" has a comparison under way. Cancel it, or run it to its end, first.`,
    );
  if (!options.yes && !(await options.confirm?.(await jobStatus(db, job, false)))) {
    const fact = `Removing "${job.name}" would lose results that were paid for, and any edits and approvals. Nothing was removed.`;
    throw new RowmillError("needs_consent", options.confirm ? fact : advise(fact, "give_yes"));
  }

  const unlock = await lockJob(ledger, job.name);
  try {
    if (!unlock || (job.state === "running" && ledger.shared))
      throw new RowmillError("job_busy", `"${job.name}" is being run. Cancel it, or let it finish, first.`);
    const before = await storedAnswers(db);
    // Damage to its own decisions must not keep a job from being removed.
    const media = await pinnedMedia(blobs, await decisionsSince(db, jobHash(job.name), 0)).catch(
      () => new Set<string>(),
    );
    while (!(await removeUnlessOthersMoved(ledger, job)));
    const kept = await storedAnswers(db);
    const keptBatches = new Set(kept.map(({ answers }) => batchOfKey(answersKey(answers))));
    const gone = before.filter(({ answers }) => !keptBatches.has(batchOfKey(answersKey(answers))));
    await eachMediaName(ledger, gone, (name) => media.add(name));
    if (media.size > 0) await eachMediaName(ledger, kept, (name) => media.delete(name));
    if (media.size > 0) for (const name of await pinnedMedia(blobs, await allDecisions(db))) media.delete(name);
    const batchesGone = new Set(gone.map(({ answers }) => batchOfKey(answersKey(answers))));
    let freed = await removeBlobs(blobs, "media/", ({ key }) => media.has(key.slice(key.lastIndexOf("/") + 1)));
    const served = servedPrefix(job.name);
    for (const prefix of [
      ...[job, ...sides].map(({ name }) => inputImageKey(name, "")),
      feedsPrefix(job.name),
      served,
      feedsPrefix(served),
      writtenPrefix(job.name),
      decisionsPrefix(jobHash(job.name)),
    ])
      freed += await removeBlobs(blobs, prefix, () => true);
    return freed + (await removeBlobs(blobs, "answers/", ({ key }) => batchesGone.has(batchOfKey(key))));
  } finally {
    await unlock?.();
  }
}

/** Other jobs may be running, since what one shares changes only with a start. False if any had one meanwhile. */
async function removeUnlessOthersMoved(ledger: Ledger, { name, started }: JobRecord): Promise<boolean> {
  const jobs = await listJobs(ledger.db);
  if (jobs.some((job) => job.name === name && job.started !== started))
    throw new RowmillError("job_busy", `"${name}" has just been started again. Nothing was removed.`);
  const starts = (list: JobRecord[]): string => list.map((job) => job.started).join();
  const haveMoved = async (db: Sql): Promise<boolean> => starts(await listJobs(db)) !== starts(jobs);
  const shared = new Set<number>();
  const selections = new Selections(ledger);
  try {
    for (const other of jobs.filter((job) => job.name !== name)) {
      for (const { setup } of new Set([other, jobInForce(other)])) {
        for (const id of (await selections.of(setup)).states.settled.keys()) shared.add(id);
        for (const { header } of await PastCells.of(ledger.blobs, setup))
          for (const id in header.answers) shared.add(Number(id));
      }
    }
  } catch (error) {
    // A start removes the plan before it.
    if (await haveMoved(ledger.db)) return false;
    throw error;
  }
  return change(ledger, Date.now(), async (write) => {
    if (await haveMoved(write.db)) return false;
    for (const side of await sideJobsOf(write.db, name)) await removeRecord(write, side.name);
    await removeJob(write, name, (id) => shared.has(id));
    return true;
  });
}

async function eachMediaName(
  ledger: Ledger,
  stored: { answers: string; requests: number }[],
  visit: (name: string) => void,
): Promise<void> {
  const ranges = new BlobRanges(ledger.blobs);
  try {
    for (const { answers, requests } of stored) {
      const all = Array.from({ length: requests }, (_, slot) => new StoredAnswer(slot));
      await readIntactAnswers(ranges, answers, all, (_answer, { media = [] }) => {
        for (const { name } of media) visit(name);
      });
    }
  } finally {
    ranges.close();
  }
}
