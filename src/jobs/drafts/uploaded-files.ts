import { posix } from "node:path";
import type { Blobs } from "../../blobs/blobs.ts";
import type { JobFiles } from "../../definition/resolve/file-reader.ts";
import { excerpt } from "../../definition/template-error.ts";
import type { AnyJob, Edition, UploadedFile } from "../../ledger/jobs/job-record.ts";
import type { Change } from "../../ledger/ledger.ts";
import { didYouMean } from "../../problems/did-you-mean.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { latestEdition, saveDraft } from "./drafts.ts";
import { inputFileOf } from "./stored-input.ts";

/** They are listed in the job's record, which every task reads. */
const MAX_UPLOADED_FILES = 100;
const FILE_NAME = /^(?!\.\.?(?:\/|$)|\/)[^\p{C}]{0,199}[^\p{C}/]$/u;

/** A name is only a key among the job's uploads. It may have folders in it, so that a job file serves as it is. */
function keyOf(name: string): string {
  return posix.normalize(name.normalize().replaceAll("\\", "/"));
}

export function uploadName(given: string): string {
  if (FILE_NAME.test(keyOf(given))) return keyOf(given);
  const message = `${excerpt(given)} cannot name a file. Use up to 200 characters, as in brand.md or prompts/de.md.`;
  throw new RowmillError("invalid_value", message);
}

/** All that a served job's `{ file }` can name. No name is ever looked up on the server's disk. */
export function uploadedFiles(blobs: Blobs, { files = [] }: Edition): JobFiles {
  const named = (name: string): UploadedFile | undefined => files.find((file) => file.name === keyOf(name));
  return {
    has: (name) => named(name) !== undefined,
    async find(name) {
      const file = named(name);
      if (file) return inputFileOf(blobs, file);
      const hint = didYouMean(
        name,
        files.map((each) => each.name),
      );
      const message = `No file ${excerpt(name)} has been uploaded for this job.${hint} PUT it to the job's /files/NAME.`;
      throw new RowmillError("file_not_uploaded", message);
    },
  };
}

export async function putUpload(write: Change, job: AnyJob, file: UploadedFile): Promise<void> {
  const { files = [] } = latestEdition(job);
  if (files.some(({ name, sha256 }) => name === file.name && sha256 === file.sha256)) return;
  const others = files.filter(({ name }) => name !== file.name);
  if (others.length >= MAX_UPLOADED_FILES)
    throw new RowmillError("too_many_files", `A job may have ${MAX_UPLOADED_FILES} files, so delete one first.`);
  await saveDraft(write, job, { files: [...others, file].sort((a, b) => (a.name < b.name ? -1 : 1)) });
}

export async function removeUpload(write: Change, job: AnyJob, name: string): Promise<void> {
  const { files = [] } = latestEdition(job);
  const others = files.filter((file) => file.name !== name);
  if (others.length < files.length) await saveDraft(write, job, { files: others });
}
