import type { Job, Step } from "../../definition/job-schema.ts";
import { PROVIDER_NAMES } from "../../definition/provider-names.ts";
import { namesIn } from "../../definition/templates.ts";
import type { Json, JsonObject } from "../../json/json.ts";
import { adapterFor } from "../../providers/adapter-for.ts";
import { withUnpacked } from "../formats/gzip.ts";
import { type InputFile, inputFile, inspectFile, isJsonFile } from "../formats/input-file.ts";
import { openJsonRecords } from "../formats/json-records.ts";
import { openTable } from "../formats/open-table.ts";
import type { OpenOptions, ReadOptions, RowChunk, Table } from "../formats/table.ts";
import { tableOfRows } from "../formats/table-of-rows.ts";
import { parseRecord } from "./ready-records.ts";

/** What takes the place of a job's `input`: rows as objects, or an uploaded file. */
export type Rows = Iterable<object> | AsyncIterable<object> | InputFile;

export interface OpenedRows {
  table: Table;
  /** For a file of ready-made requests, each of whose rows is one cell of JSON. `envelope` is whole once they are read. */
  readyMade?: { provider: string; envelope: JsonObject };
}

/** A broken first record must not hide what kind of file it is in. */
const RECORDS_TO_RECOGNISE = 20;

export async function openRows(job: Job, rows: Rows | undefined): Promise<OpenedRows> {
  if (rows && (Symbol.iterator in rows || Symbol.asyncIterator in rows)) return { table: await tableOfRows(rows) };
  return withUnpacked(rows ?? job.input ?? "", (file) => openFile(job, file));
}

/** The columns that a job names pick its sheet and its header, so all that shows its rows opens them with these. */
export function openOptionsOf({ encoding, delimiter, sheet, header_row, steps, key = [] }: Job): OpenOptions {
  return {
    encoding,
    delimiter,
    sheet,
    headerRow: header_row,
    expectedColumns: [...namesIn(steps as Json), ...[key].flat()],
  };
}

async function openFile(job: Job, file: string | InputFile): Promise<OpenedRows> {
  const options = openOptionsOf(job);
  const [step, ...others] = Object.values(job.steps);
  const readyMade =
    step && others.length === 0 && step.prompt === undefined && (await openReadyMade(file, options, step));
  if (readyMade) return readyMade;
  return { table: await openTable(file, options) };
}

async function openReadyMade(
  file: string | InputFile,
  options: ReadOptions,
  step: Step,
): Promise<OpenedRows | undefined> {
  if (!isJsonFile(inputFile(file), await inspectFile(file))) return undefined;
  const { envelope, chunks, detected, warnings } = await openJsonRecords(file, options);
  const records = chunks[Symbol.asyncIterator]();
  const first = await records.next();
  const sample = first.done ? [] : first.value.texts.slice(0, RECORDS_TO_RECOGNISE).map(parseRecord);
  const provider = (step.provider ? [step.provider] : PROVIDER_NAMES).find((name) =>
    sample.some((record) => !(record instanceof SyntaxError) && adapterFor(name).readyMade?.recognises(record, step)),
  );
  if (!provider) {
    await records.return?.();
    return undefined;
  }
  async function* rowChunks(): AsyncGenerator<RowChunk> {
    try {
      for (let next = first; !next.done; next = await records.next()) {
        yield { rows: next.value.texts.map((text) => [text]), numbers: next.value.numbers, problems: [] };
      }
    } finally {
      await records.return?.();
    }
  }
  const table = { columns: [], writtenHeaders: {}, detected, warnings, chunks: rowChunks() };
  return { table, readyMade: { provider, envelope } };
}
