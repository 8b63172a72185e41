import type { BlobRanges } from "../../blobs/blob-ranges.ts";
import type { Blobs } from "../../blobs/blobs.ts";
import { summedName } from "../../blobs/checksums.ts";
import { writeBlob } from "../../blobs/write-blob.ts";
import type { StepLayout, StepResult } from "../../connectors/sinks/job-results.ts";
import { fromStoredJson, toStoredJson } from "../../json/stored-json.ts";
import type { DecisionRow } from "../../ledger/tables.ts";
import type { MediaFile } from "../../media/media-file.ts";
import { groupBy } from "../../memory/group-by.ts";

/**
 * What one command decided about some cells. A stored format: the blob `cells` has a line with its `namings` and then
 * one for each entry, and `values` has the texts end to end. Nothing in it points to a plan or a manifest.
 */
export interface Decision {
  namings: Naming[];
  entries: Entry[];
}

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
  /** The number that a spreadsheet showed. */
  row: number;
  /** For the row, or each row of its group: a digest of each of the naming's `columns`, joined. */
  values: string[];
  /** See `imagesLabel`. */
  images?: number;
}

export interface Entry extends RowName {
  /** Counts the job's decided cells from 0. An entry takes the place of the last one with its number. */
  cell: number;
  naming: number;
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

export interface StoredValue {
  /** The token of the decision that has its text, and where. */
  text: [token: string, offset: number, bytes: number];
  /** What later steps know it by. One that is an answer has that of its request, so that approving renews nothing. */
  label: readonly number[];
  media?: readonly MediaFile[];
  runId?: string;
  /** Whether a person wrote it. */
  isEdited?: true;
}

export type CellValue = Pick<StepResult, "text" | "media" | "runId">;

const WRITE_CHARACTERS = 500_000;

export function decisionsPrefix(jobHash: string): string {
  return `decisions/${jobHash}/`;
}

export function decisionKey(jobHash: string, token: string, blob: "cells" | "values"): string {
  return `${decisionsPrefix(jobHash)}${summedName(token)}/${blob}`;
}

export async function saveDecision(blobs: Blobs, key: string, { namings, entries }: Decision): Promise<void> {
  function* pieces(): Generator<Buffer> {
    let text = `${toStoredJson({ namings })}\n`;
    for (const entry of entries) {
      text += `${JSON.stringify(entry)}\n`;
      if (text.length < WRITE_CHARACTERS) continue;
      yield Buffer.from(text);
      text = "";
    }
    yield Buffer.from(text);
  }
  await writeBlob(await blobs.create(key), pieces());
}

export async function loadDecision(blobs: Blobs, { job_hash, token }: DecisionRow): Promise<Decision> {
  const bytes = await blobs.get(decisionKey(job_hash, token, "cells"));
  let start = bytes.indexOf("\n") + 1;
  const { namings } = fromStoredJson<Decision>(bytes.toString("utf8", 0, start)).value;
  const entries: Entry[] = [];
  for (let end = bytes.indexOf("\n", start); end >= 0; start = end + 1, end = bytes.indexOf("\n", start))
    entries.push(JSON.parse(bytes.toString("utf8", start, end)));
  return { namings, entries };
}

/** The values, in the order given. */
export async function readStoredValues(
  ranges: BlobRanges,
  jobHash: string,
  stored: StoredValue[],
): Promise<CellValue[]> {
  const values = stored.map(({ media = [], runId = "" }) => ({ text: "", media, runId }));
  for (const [token, listed] of groupBy(stored.keys(), (nth) => (stored[nth] as StoredValue).text[0])) {
    const textOf = (range: number): StoredValue["text"] => (stored[listed[range] as number] as StoredValue).text;
    await ranges.readEach(
      decisionKey(jobHash, token, "values"),
      listed.length,
      (range) => textOf(range)[1],
      (range) => textOf(range)[2],
      (range, bytes, start, end) => {
        (values[listed[range] as number] as CellValue).text = bytes.toString("utf8", start, end);
      },
    );
  }
  return values;
}
