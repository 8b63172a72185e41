import { randomUUID } from "node:crypto";
import type { Blobs } from "../../blobs/blobs.ts";
import { writeBlob } from "../../blobs/write-blob.ts";
import type { InputFile } from "../../connectors/formats/input-file.ts";
import { Passage, type SourceBytes, type SourceContext, sourceQueryOf } from "../../connectors/sources/source.ts";
import { sourceAt } from "../../connectors/sources/source-at.ts";
import { isBubble } from "../../definition/places.ts";
import { stringifyRecord } from "../../json/stringify-json.ts";
import type { Edition, Input } from "../../ledger/jobs/job-record.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import { chunksOf } from "../../ledger/service/chunks.ts";
import { servedPrefix } from "../../ledger/service/served-prefix.ts";

export type StoredInput = Input & { blobKey: string };

/** Stores what a source gives, or a caller uploads, as a file of the job. */
export async function storeFile(
  blobs: Blobs,
  job: string,
  { name, bytes, version }: SourceBytes,
): Promise<StoredInput & { sha256: string }> {
  const blobKey = `${servedPrefix(job)}file-${randomUUID()}`;
  const passage = new Passage();
  await writeBlob(await blobs.create(blobKey), passage.of(bytes));
  return { name, blobKey, version, ...passage.end() };
}

export function isStored(input: Input): input is StoredInput {
  return input.blobKey !== undefined;
}

/** To be read straight from its blob, and known by its own name. */
export async function inputFileOf(blobs: Blobs, { name, blobKey }: StoredInput): Promise<InputFile> {
  return { name, path: await blobs.path(blobKey) };
}

/** Stores an input's chunks, or the first `most` of them, as one file. */
export async function joinChunks(
  { db, blobs }: Ledger,
  job: string,
  input: Input,
  most?: number,
): Promise<StoredInput> {
  const chunks = (await chunksOf(db, job, input.chunks?.number ?? 0)).slice(0, most);
  async function* lines(): AsyncGenerator<Buffer> {
    for (const { blob_key } of chunks) yield blobs.get(blob_key);
  }
  return { ...input, blobKey: (await storeFile(blobs, job, { name: input.name, bytes: lines() })).blobKey };
}

/** Whether an input's stored rows are those that its definition asks for. */
export function isReadFor({ definition, input }: Edition): boolean {
  return isStored(input) && (!isBubble(input.url) || input.readUnder === stringifyRecord(definition.constraints ?? []));
}

/** Reads an edition's source. Gives its input as it is if the rows are the same, apart from their version. */
export async function fetchFile(
  blobs: Blobs,
  job: string,
  edition: Edition,
  context: SourceContext,
): Promise<StoredInput> {
  const {
    input,
    definition: { constraints },
  } = edition;
  const { url = "" } = input;
  const given = await (await sourceAt(url, sourceQueryOf(url, edition.definition), context)).read(
    isStored(input) ? input.version : undefined,
  );
  if (!given) return input as StoredInput;
  const fetched = {
    ...(await storeFile(blobs, job, given)),
    url,
    readUnder: isBubble(url) ? stringifyRecord(constraints ?? []) : undefined,
  };
  if (!isStored(input) || fetched.sha256 !== input.sha256) return fetched;
  await blobs.remove(fetched.blobKey);
  return { ...fetched, blobKey: input.blobKey };
}
