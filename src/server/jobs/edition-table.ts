import { openTable } from "../../connectors/formats/open-table.ts";
import type { OpenOptions, Table } from "../../connectors/formats/table.ts";
import type { Job } from "../../definition/job-schema.ts";
import { resolveJob } from "../../definition/resolve/resolve-job.ts";
import { latestEdition } from "../../jobs/drafts/drafts.ts";
import { inputFileOf, isStored, joinChunks } from "../../jobs/drafts/stored-input.ts";
import { uploadedFiles } from "../../jobs/drafts/uploaded-files.ts";
import { storedInput } from "../../jobs/queue/carry-out.ts";
import type { AnyJob, Edition } from "../../ledger/jobs/job-record.ts";
import type { Service } from "../service.ts";

/** Opens a served job's latest rows as its next start would. Of chunks that are not yet joined, it takes the first `most`. */
export async function withEditionTable<T>(
  { ledger, settings }: Service,
  job: AnyJob,
  options: OpenOptions,
  use: (table: Table) => Promise<T>,
  most?: number,
): Promise<T> {
  const { input } = latestEdition(job);
  const isJoined = input.chunks && !isStored(input);
  const context = { environment: settings.environment, allowPrivate: settings.allowPrivateUrls };
  const stored = await (isJoined ? joinChunks(ledger, job.name, input, most) : storedInput(ledger, job, context));
  try {
    return await use(await openTable(await inputFileOf(ledger.blobs, stored), options));
  } finally {
    if (isJoined) await ledger.blobs.remove(stored.blobKey);
  }
}

/** Its vars are bound and its files read, as far as they can be. */
export async function resolvedEdition({ ledger }: Service, edition: Edition): Promise<Job> {
  const { job } = await resolveJob(edition.definition, uploadedFiles(ledger.blobs, edition));
  return job ?? (edition.definition as Job);
}
