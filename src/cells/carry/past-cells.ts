import type { BlobRanges } from "../../blobs/blob-ranges.ts";
import type { Blobs } from "../../blobs/blobs.ts";
import { getJson, putJson } from "../../blobs/json-blobs.ts";
import { writeBlob } from "../../blobs/write-blob.ts";
import type { JobSetup } from "../../ledger/jobs/job-setup.ts";
import { bytesOf, WordList, wordsOf } from "../../memory/digests.ts";
import type { RequestSet } from "../../plan/plan.ts";
import { type Label, LabelIndex } from "./labels.ts";

/**
 * A cell whose row or step has changed, or gone. It is kept so that a row which returns, or a step which is changed
 * back, finds its value again, redos included. A stored format: each plan that sets cells aside writes a `header`,
 * one line of JSON for each cell in `cells`, and `ENTRY_WORDS` for each in `index`.
 */
export interface PastCell {
  /** Those that had settled, the oldest first. */
  requests: PastRequest[];
  /** For a row that left the file: what steps read in it, by column. */
  values?: Record<string, string>;
}

export interface PastRequest {
  fingerprint: number[];
  /** Into the header's lists, as in a plan's record. */
  route: number;
  schema: number;
  /** Where its answer is, if it was usable. */
  answer?: [manifest: number, slot: number];
  /** See `Rejections.has`. */
  wasRejected?: true;
  /** For a redo: the label of the values that its own step read. */
  read?: number[];
  /** For a later step: the label of the results that it read. See `Made`. */
  values?: number[];
}

export interface PastHeader extends Omit<RequestSet, "parts"> {
  /** By manifest, its blob of answers, or "". These manifests must outlive the job that bought them. */
  answers: Record<number, string>;
}

/** The label of the cell's row or group, that of its basis, and the length of its line. */
const ENTRY_WORDS = 5;
const WRITE_CHARACTERS = 500_000;

export async function savePastCells(
  blobs: Blobs,
  prefix: string,
  header: PastHeader,
  cells: AsyncIterable<{ cell: PastCell; labels: number[] }>,
): Promise<void> {
  const index = new WordList();
  async function* pieces(): AsyncGenerator<Buffer> {
    let text = "";
    for await (const { cell, labels } of cells) {
      const line = `${JSON.stringify(cell)}\n`;
      for (const word of [...labels, Buffer.byteLength(line)]) index.push(word);
      text += line;
      if (text.length < WRITE_CHARACTERS) continue;
      yield Buffer.from(text);
      text = "";
    }
    yield Buffer.from(text);
  }
  await writeBlob(await blobs.create(`${prefix}cells`), pieces());
  // The header's answers are filled in as the cells are listed.
  await Promise.all([blobs.put(`${prefix}index`, bytesOf(index.words)), putJson(blobs, `${prefix}header`, header)]);
}

/** The cells that one plan set aside. */
export class PastCells {
  readonly header: PastHeader;
  readonly #blobs: Blobs;
  readonly #prefix: string;

  /** The latest first. */
  static of(blobs: Blobs, { history = [] }: Pick<JobSetup, "history">): Promise<PastCells[]> {
    const open = async (prefix: string): Promise<PastCells> =>
      new PastCells(blobs, prefix, (await getJson<PastHeader>(blobs, `${prefix}header`)).value);
    return Promise.all(history.toReversed().map(open));
  }

  private constructor(blobs: Blobs, prefix: string, header: PastHeader) {
    this.header = header;
    this.#blobs = blobs;
    this.#prefix = prefix;
  }

  async index(): Promise<PastIndex> {
    const words = wordsOf(await this.#blobs.get(`${this.#prefix}index`));
    const count = words.length / ENTRY_WORDS;
    const offsets = new Float64Array(count + 1);
    for (let nth = 0; nth < count; nth++)
      offsets[nth + 1] = (offsets[nth] as number) + (words[nth * ENTRY_WORDS + 4] as number);
    return {
      count,
      row: (nth, half) => words[nth * ENTRY_WORDS + half] as number,
      basis: (nth, half) => words[nth * ENTRY_WORDS + 2 + half] as number,
      read: (ranges, nth) => {
        const [start, end] = [offsets[nth] as number, offsets[nth + 1] as number];
        return ranges.read(`${this.#prefix}cells`, start, end - start, (line) => JSON.parse(line.toString()));
      },
    };
  }
}

interface PastIndex {
  count: number;
  row: Label;
  basis: Label;
  read(ranges: BlobRanges, nth: number): Promise<PastCell>;
}

export interface IndexedPast {
  cells: PastCells;
  index: PastIndex;
  /** Finds the entries of `index` by the label of their row or group. */
  byRow: LabelIndex;
}

export function indexByRow(past: PastCells[]): Promise<IndexedPast[]> {
  return Promise.all(
    past.map(async (cells) => {
      const index = await cells.index();
      return { cells, index, byRow: new LabelIndex(index.row, index.count) };
    }),
  );
}
