import { setImmediate } from "node:timers/promises";
import { BlobRanges } from "../../blobs/blob-ranges.ts";
import type { Blobs } from "../../blobs/blobs.ts";
import { summedName } from "../../blobs/checksums.ts";
import { DamagedBlob } from "../../blobs/damaged-blob.ts";
import { writeBlob } from "../../blobs/write-blob.ts";
import type { StepLayout, StepResult } from "../../connectors/sinks/job-results.ts";
import { fromStoredJson, toStoredJson } from "../../json/stored-json.ts";
import type { DecisionRow } from "../../ledger/tables.ts";
import type { MediaFile } from "../../media/media-file.ts";
import { groupBy } from "../../memory/group-by.ts";

// A decision is what one command decided about some cells. A stored format: the blob `cells` has a line with its
// `namings` and then one for each entry, and `values` has the texts end to end. Nothing in it points to a plan or a manifest.

/** How a step's cells were told apart, and what they held, when a decision was made. */
export interface Naming extends Pick<StepLayout, "fields" | "yields"> {
  step: string;
  /** Digests of what the step asked, by which it is known under another name, and of how it named local files. */
  asked: string;
  files: string;
  /** The step's `group_by` and the job's `key`. Either may be empty. */
  group: string[];
  key: string[];
  /** Without a key, a column that tells rows apart. It is firm if it is named like an id. */
  id?: { column: string; isFirm: boolean };
  /** The columns of the input that the step rests on, and those of other steps that it reads. */
  columns: string[];
  reads: string[];
}

/** What a cell's row is known by. */
export interface RowName {
  /** Its group, else its key, else its id, else a digest of all its cells. */
  name: string;
  isGroup?: true;
  /** How many rows before it were the same in every cell. */
  repeat?: number;
  /** See `Lookalikes`. */
  hasLookalikes?: true;
  /** The number that a spreadsheet showed. */
  row: number;
  /** For the row, or each row of its group: a digest of each of the naming's `columns`, joined. */
  values: string[];
  /** See `imagesLabel`. */
  images?: number;
}

export interface Entry extends RowName, Outcome {
  naming: number;
}

/** What was decided about one cell. */
export interface Outcome {
  /** Counts the job's decided cells from 0. An entry takes the place of the last one with its number. */
  cell: number;
  value: StoredValue;
  /** What a restore would bring back, if that is not among the cell's answers. */
  before?: StoredValue;
  /** The label of the results that a later step's cell read. */
  inputs?: readonly number[];
  /** Set if it was made on a row with other values than the job had then. */
  isStale?: true;
  /** Set where there was nothing to go back to but the cell without its pin. */
  isLifted?: true;
  /** Set where an approval was taken back: the kind of pin that the cell has again. */
  revertsTo?: "edit" | "restore";
  /** For the lift of a redo: the first word of the label of each answer that the cell had. */
  had?: number[];
}

/** A place in one of the blobs of the decision with that token. */
export type StoredRange = [token: string, offset: number, bytes: number];

export interface StoredValue {
  text: StoredRange;
  /** What later steps know it by. One that is an answer has that of its request, so that approving renews nothing. */
  label: readonly number[];
  media?: readonly MediaFile[];
  runId?: string;
  /** Whether a person wrote it. */
  isEdited?: true;
}

export type CellValue = Pick<StepResult, "text" | "media" | "runId">;

/** A blob is read and written in pieces of about this size. */
export const PIECE_BYTES = 500_000;

export function decisionsPrefix(jobHash: string): string {
  return `decisions/${jobHash}/`;
}

export function decisionKey(jobHash: string, token: string, blob: "cells" | "values"): string {
  return `${decisionsPrefix(jobHash)}${summedName(token)}/${blob}`;
}

export async function saveDecision(
  blobs: Blobs,
  { job_hash, token }: Pick<DecisionRow, "job_hash" | "token">,
  namings: Naming[],
  entries: AsyncIterable<Entry[]>,
): Promise<void> {
  async function* pieces(): AsyncGenerator<Buffer> {
    yield Buffer.from(`${toStoredJson({ namings })}\n`);
    for await (const some of entries) yield Buffer.from(some.map((entry) => `${JSON.stringify(entry)}\n`).join(""));
  }
  await writeBlob(await blobs.create(decisionKey(job_hash, token, "cells")), pieces());
}

/** Gives `take` each entry of a decision, with the place of its line. */
export async function readDecision(
  blobs: Blobs,
  { job_hash, token }: DecisionRow,
  take: (entry: Entry, naming: Naming, line: StoredRange) => void,
): Promise<void> {
  const key = decisionKey(job_hash, token, "cells");
  const ranges = new BlobRanges(blobs);
  let namings: Naming[] | undefined;
  function takeLines(bytes: Buffer, offset: number): number {
    let start = 0;
    for (let end = bytes.indexOf(10); end >= 0; start = end + 1, end = bytes.indexOf(10, start)) {
      const line = bytes.toString("utf8", start, end);
      const entry: Entry | undefined = namings && JSON.parse(line);
      namings ??= fromStoredJson<{ namings: Naming[] }>(line).value.namings;
      if (entry) take(entry, namings[entry.naming] as Naming, [token, offset + start, end - start]);
    }
    return start;
  }
  try {
    const size = await ranges.bytesOf(key);
    for (let offset = 0, length = PIECE_BYTES; offset < size; await setImmediate()) {
      const taken = await ranges.read(key, offset, Math.min(length, size - offset), (bytes) =>
        takeLines(bytes, offset),
      );
      if (taken === 0 && offset + length >= size) throw new DamagedBlob(key);
      // The line of a large group is longer than a piece.
      if (taken === 0) length *= 2;
      offset += taken;
    }
  } finally {
    ranges.close();
  }
}

/** The entries on these lines, in the order given. */
export async function readEntries(ranges: BlobRanges, jobHash: string, lines: StoredRange[]): Promise<Entry[]> {
  return (await readTexts(ranges, jobHash, "cells", lines)).map((line) => JSON.parse(line));
}

/** The values, in the order given. */
export async function readStoredValues(
  ranges: BlobRanges,
  jobHash: string,
  stored: StoredValue[],
): Promise<CellValue[]> {
  const texts = await readTexts(
    ranges,
    jobHash,
    "values",
    stored.map(({ text }) => text),
  );
  return stored.map(({ media = [], runId = "" }, nth) => ({ text: texts[nth] as string, media, runId }));
}

async function readTexts(
  ranges: BlobRanges,
  jobHash: string,
  blob: "cells" | "values",
  places: StoredRange[],
): Promise<string[]> {
  const texts = places.map(() => "");
  for (const [token, listed] of groupBy(places.keys(), (nth) => (places[nth] as StoredRange)[0])) {
    const placeOf = (range: number): StoredRange => places[listed[range] as number] as StoredRange;
    await ranges.readEach(
      decisionKey(jobHash, token, blob),
      listed.length,
      (range) => placeOf(range)[1],
      (range) => placeOf(range)[2],
      (range, bytes, start, end) => {
        texts[listed[range] as number] = bytes.toString("utf8", start, end);
      },
    );
  }
  return texts;
}
