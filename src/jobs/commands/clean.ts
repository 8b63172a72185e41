import { answersKey, batchOfKey } from "../../answers/answer-file.ts";
import type { BlobEntry } from "../../blobs/blobs.ts";
import { summedName } from "../../blobs/checksums.ts";
import { removeBlobs } from "../../blobs/remove-blobs.ts";
import { allDecisions } from "../../ledger/jobs/decisions.ts";
import { jobHash } from "../../ledger/jobs/job-lock.ts";
import { startedJobs } from "../../ledger/jobs/jobs.ts";
import { storedAnswers } from "../../ledger/jobs/remove-job.ts";
import type { Ledger } from "../../ledger/ledger.ts";

import { removeOtherPlans } from "../../plan/plan-store.ts";
import { forgetJob, type RemovalOptions } from "../forget-job.ts";
import { locateByName } from "../job-name.ts";
import { openWholeLedger, withJob } from "../locate-job.ts";
import type { LedgerOptions, Target } from "../options.ts";

export interface CleanOptions extends LedgerOptions, RemovalOptions {}

export interface Cleaned {
  freed_bytes: number;
  /** The job that was removed, or "". */
  removed: string;
}

/** A blob is stored before the ledger points to it, so one this young may be about to be wanted. */
const LEFTOVER_AGE_MS = 3_600_000;

/** Frees what costs nothing to make again. Given a target, it also removes that job with its paid results. */
export async function clean(target?: Target, options: CleanOptions = {}): Promise<Cleaned> {
  if (target !== undefined) {
    return withJob(await locateByName(target, options), async (ledger, job) => {
      const freed = await forgetJob(ledger, job, options);
      return { freed_bytes: freed + (await removeLeftovers(ledger)), removed: job.name };
    });
  }
  const ledger = await openWholeLedger(options);
  try {
    return { freed_bytes: ledger ? await removeLeftovers(ledger) : 0, removed: "" };
  } finally {
    await ledger?.close();
  }
}

/** What killed processes left: half-written blobs, second copies of answers, and plans and decisions that never counted. */
async function removeLeftovers(ledger: Ledger): Promise<number> {
  const { blobs, db } = ledger;
  // Nothing is removed on the word of a copy.
  if (ledger.unwritable) throw ledger.unwritable;
  const isOld = ({ storedAtMs }: BlobEntry): boolean => Date.now() - storedAtMs > LEFTOVER_AGE_MS;
  const wanted = new Set((await storedAnswers(db)).map(({ answers }) => answersKey(answers)));
  const collected = new Set([...wanted].map(batchOfKey));
  // Answers of a batch that this ledger has not collected may be all that is left of it, as when an old backup of the database is put back.
  const isSpare = ({ key }: BlobEntry): boolean => !wanted.has(key) && collected.has(batchOfKey(key));
  let freed = await removeBlobs(blobs, "tmp/", isOld);
  freed += await removeBlobs(blobs, "answers/", (blob) => isOld(blob) && isSpare(blob));
  const decided = new Set((await allDecisions(db)).map(({ token }) => summedName(token)));
  freed += await removeBlobs(blobs, "decisions/", (blob) => isOld(blob) && !decided.has(blob.key.split("/")[2] ?? ""));

  const hashes = new Set<string>();
  for await (const { key } of blobs.list("plans/")) hashes.add(key.split("/")[1] ?? "");
  for (const hash of hashes) {
    const unlock = await ledger.tryLock(hash);
    if (!unlock) continue;
    try {
      const job = (await startedJobs(db)).find(({ name }) => jobHash(name) === hash);
      freed += await removeOtherPlans(blobs, hash, job?.setup);
    } finally {
      await unlock();
    }
  }
  return freed;
}
