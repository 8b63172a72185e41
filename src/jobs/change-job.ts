import { excerpt } from "../definition/template-error.ts";
import type { AnyJob, Edition } from "../ledger/jobs/job-record.ts";
import { findAnyJob } from "../ledger/jobs/jobs.ts";
import { type Change, change, type Ledger, type Sql } from "../ledger/ledger.ts";
import { RowmillError } from "../problems/rowmill-error.ts";

export async function requireJob(db: Sql, name: string): Promise<AnyJob> {
  const job = await findAnyJob(db, name);
  if (!job) throw new RowmillError("unknown_job", `There is no job ${excerpt(name)}.`);
  return job;
}

/** What `work` gives, or nothing if its job is not there. */
export function unlessUnknown<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: unknown) => {
    if (error instanceof RowmillError && error.code === "unknown_job") return undefined;
    throw error;
  });
}

/**
 * Reads a job and changes it in one turn at the ledger, so that commands which race are taken one after the other.
 * Of the blobs that it pointed to, and those in `offered`, it removes the ones that the job does not point to afterwards.
 */
export async function changeJob<T>(
  ledger: Ledger,
  name: string,
  apply: (write: Change, job: AnyJob) => Promise<T>,
  offered: (string | undefined)[] = [],
): Promise<T> {
  let before: AnyJob | undefined;
  try {
    return await change(ledger, Date.now(), async (write) => {
      before = await requireJob(write.db, name);
      return apply(write, before);
    });
  } finally {
    const kept = blobsOf(await findAnyJob(ledger.db, name));
    for (const key of [...blobsOf(before), ...offered]) if (key && !kept.includes(key)) await ledger.blobs.remove(key);
  }
}

function blobsOf(job: AnyJob | undefined): (string | undefined)[] {
  return [...blobsOfEdition(job?.applied), ...blobsOfEdition(job?.draft), job?.check?.blobKey];
}

export function blobsOfEdition(edition: Edition | undefined): (string | undefined)[] {
  return [edition?.input.blobKey, ...(edition?.files ?? []).map(({ blobKey }) => blobKey)];
}
