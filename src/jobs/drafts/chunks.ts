import { hash } from "node:crypto";
import type { Blobs } from "../../blobs/blobs.ts";
import { removeBlobs } from "../../blobs/remove-blobs.ts";
import type { JsonObject } from "../../json/json.ts";
import { stringifyJson } from "../../json/stringify-json.ts";
import type { AnyJob, Input } from "../../ledger/jobs/job-record.ts";
import type { Change, Sql } from "../../ledger/ledger.ts";
import {
  type Chunk,
  chunksOf,
  chunkTotals,
  findChunk,
  highestInputNumber,
  saveChunk,
} from "../../ledger/service/chunks.ts";
import { servedPrefix } from "../../ledger/service/served-prefix.ts";
import { formatCount, plural } from "../../problems/format-amounts.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { latestEdition, openInputNumber, requireAtRest, saveDraft, twoInputs } from "./drafts.ts";

const MISSING_SHOWN = 10;
/** Ends in the number of the chunk's input, unless that is 0. */
const CHUNK_KEY = /\/chunk-\d+-\w+(?:-(\d+))?$/;

export function chunkedInput(number: number, count: number | undefined, rows: number | undefined): Input {
  return { name: "rows.jsonl", chunks: { number, count, rows } };
}

/** Stores rows as JSON Lines, under a key that says whether another sending of the chunk holds the same. */
export async function storeChunk(
  blobs: Blobs,
  place: Omit<Chunk, "blob_key" | "row_count">,
  rows: JsonObject[],
): Promise<Chunk> {
  const { job, input_number, chunk_index } = place;
  const lines = Buffer.from(rows.map((row) => `${stringifyJson(row)}\n`).join(""));
  const name = `chunk-${chunk_index}-${hash("sha256", lines).slice(0, 32)}${input_number ? `-${input_number}` : ""}`;
  const key = servedPrefix(job) + name;
  await blobs.put(key, lines);
  return { ...place, blob_key: key, row_count: rows.length };
}

/** For closed inputs. The table still tells a repeat of one of their chunks from other rows. */
export async function removeChunkBlobs(blobs: Blobs, job: string, upToInput: number): Promise<void> {
  await removeBlobs(blobs, servedPrefix(job), ({ key }) => {
    const match = CHUNK_KEY.exec(key);
    return match !== null && Number(match[1] ?? 0) <= upToInput;
  });
}

/**
 * A chunk says which input it belongs to, and replaces another only when it says so. However late
 * it is repeated, it can therefore neither join a later input nor undo a mend.
 */
export async function addChunk(
  write: Change,
  job: AnyJob,
  chunk: Chunk,
  asked: { count?: number; rows?: number; replace?: boolean },
): Promise<void> {
  const { input_number: number, chunk_index: index } = chunk;
  const { input } = latestEdition(job);
  const earlier = await findChunk(write.db, chunk);
  if (earlier?.blob_key === chunk.blob_key) return;
  const isOpen = number === openInputNumber(job);
  const highest = await highestInputNumber(write.db, job.name);
  const next = `send new rows with an input_number above ${highest}`;
  if (earlier && !(isOpen && asked.replace)) {
    const remedy = isOpen ? "send it with replace to mend it" : next;
    throw new RowmillError("chunk_conflict", `Chunk ${index} was sent before with other rows, which stand; ${remedy}.`);
  }
  requireAtRest(job);
  if (!isOpen && number <= highest) {
    if (!job.applied && !input.chunks) throw twoInputs();
    throw new RowmillError("already_started", `Input ${number} takes no more chunks, so ${next}.`);
  }
  const count = asked.count ?? (isOpen ? input.chunks?.count : undefined);
  if (count === undefined && number > 0) {
    throw new RowmillError("missing_chunks", "Give chunk_count with input_number, so that half an input cannot start.");
  }
  if (count !== undefined && index >= count) throw pastLastChunk(index, count);
  await saveChunk(write, chunk);
  await saveDraft(write, job, {
    input: chunkedInput(number, count, asked.rows ?? (isOpen ? input.chunks?.rows : undefined)),
  });
}

/** Throws if the input is open, and lacks any chunk from 0 to its last. */
export async function requireAllRows(
  db: Sql,
  job: AnyJob,
  givenCount: number | undefined,
  givenRows?: number,
): Promise<void> {
  const number = openInputNumber(job);
  if (number === undefined) return;
  const { received, span, rows } = await chunkTotals(db, job.name, number);
  // A start that is repeated late carries the count of an earlier input.
  const expected = (number === 0 ? givenCount : undefined) ?? job.draft?.input.chunks?.count ?? span;
  if (expected === 0) {
    throw new RowmillError("missing_rows", "The job has no rows, so send chunks of rows or upload a file first.");
  }
  if (received === span && span === expected) {
    const promised = (number === 0 ? givenRows : undefined) ?? job.draft?.input.chunks?.rows ?? rows;
    if (rows === promised) return;
    throw new RowmillError(
      "row_count_mismatch",
      `The chunks hold ${plural(rows, "row")}, and row_count is ${formatCount(promised)}. Send the chunk that is wrong again, with replace.`,
    );
  }
  const had = new Set((await chunksOf(db, job.name, number)).map(({ chunk_index }) => chunk_index));
  const missing = Array.from({ length: expected }, (_, index) => index).filter((index) => !had.has(index));
  if (missing.length === 0) throw pastLastChunk(span - 1, expected);
  const shown = missing.slice(0, MISSING_SHOWN).join(", ") + (missing.length > MISSING_SHOWN ? " and more" : "");
  const fact = `The job lacks ${plural(missing.length, "chunk")} of ${expected}`;
  throw new RowmillError("missing_chunks", `${fact}, so send chunk_index ${shown} (the first chunk is 0).`);
}

function pastLastChunk(index: number, chunkCount: number): RowmillError {
  const message = `There is no chunk_index ${index} in ${plural(chunkCount, "chunk")}, because the first is 0.`;
  return new RowmillError("chunk_out_of_range", message);
}
