import { createReadStream } from "node:fs";
import type { Ledger } from "../../ledger/ledger.ts";
import { change } from "../../ledger/ledger.ts";
import { requireJob } from "../change-job.ts";
import { requireAllRows } from "./chunks.ts";
import { createDraft, latestEdition } from "./drafts.ts";
import { isStored, joinChunks, storeFile } from "./stored-input.ts";

/** The copy has blobs of its own, and none of the job's edits, schedule, webhook or spend. Answers are shared, as between any jobs. */
export async function copyJob(
  ledger: Ledger,
  original: string,
  { name, baseUrl }: { name: string; baseUrl: string },
): Promise<void> {
  const { blobs } = ledger;
  const job = await requireJob(ledger.db, original);
  const { definition, input, files } = latestEdition(job);
  await requireAllRows(ledger.db, job, undefined);
  async function copied<File extends { name: string; blobKey: string }>(file: File): Promise<File> {
    const bytes = createReadStream(await blobs.path(file.blobKey));
    const { blobKey, sha256 } = await storeFile(blobs, name, { name: file.name, bytes });
    return { ...file, blobKey, sha256 };
  }
  const joined = input.chunks && !isStored(input) ? await joinChunks(ledger, original, input) : undefined;
  const rows = joined ?? input;
  const own = isStored(rows) ? await copied(rows).finally(() => joined && blobs.remove(joined.blobKey)) : rows;
  const copy = { input: { ...own, chunks: undefined }, files: files && (await Promise.all(files.map(copied))) };
  const [title, budgetUsd] = [`Copy of ${job.title || original}`, job.budgetMicroUsd && job.budgetMicroUsd / 1e6];
  await change(ledger, Date.now(), (write) =>
    createDraft(write, { name, title, budgetUsd, definition, baseUrl, ...copy }),
  );
}
