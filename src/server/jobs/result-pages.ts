import type { Blobs } from "../../blobs/blobs.ts";
import { columnsRead } from "../../cells/carry/basis.ts";
import { readResults } from "../../cells/result-reader.ts";
import type { Selection } from "../../cells/selection.ts";
import { cellText } from "../../connectors/formats/table.ts";
import { namedResultCells, resultColumns, valueColumns } from "../../connectors/sinks/columns/result-columns.ts";
import { listedColumns, rowKeyReader } from "../../connectors/sinks/columns/row-key.ts";
import type { ResultRow, StepLayout, StepResult } from "../../connectors/sinks/job-results.ts";
import type { Step } from "../../definition/job-schema.ts";
import { jobInForce } from "../../jobs/in-force.ts";
import { chooseRows } from "../../jobs/start/choose-rows.ts";
import { remoteIdsOf } from "../../ledger/batches/batches.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import { firstFrom } from "../../memory/first-from.ts";
import type { Plan } from "../../plan/plan.ts";
import { State } from "../../plan/requests/request-states.ts";
import { storedRows } from "../../plan/snapshot/stored-rows.ts";
import { forCaller } from "../api/remedy-words.ts";
import type { Answer, RowsPage, TablePage } from "../api/row-replies.ts";
import { mediaUrl } from "../files/media.ts";
import { MAX_PAGE_CHARACTERS } from "../limits.ts";
import type { Front } from "../service.ts";
import { type Filter, indexOf, matchingPlaces } from "./matching-places.ts";
import { prepareSearch } from "./text-search.ts";

export interface PageQuery extends Filter {
  cursor: number;
  limit: number;
  baseUrl: string;
}

/** A table is for reading, and whole values are in the rows and the outputs. */
const MAX_SHOWN_CHARACTERS = 4000;

/** The rows that a job's results are of: all of them, or its sample. */
export function selectionOf({ selections }: Pick<Front, "selections">, { setup }: JobRecord): Promise<Selection> {
  return selections.of({ ...setup, runSettings: { ...setup.runSettings, only: undefined } });
}

/** One entry for each row and step. The cursor is a place in the job, so paging misses nothing while statuses change. */
export async function rowsPage(
  front: Front,
  record: JobRecord,
  query: PageQuery & { key?: string },
): Promise<RowsPage> {
  const selection = await selectionOf(front, record);
  const { layout } = selection.plan;
  const steps = layout.steps.length;
  const chosen = query.key ? new Set(await chooseRows(front.ledger.blobs, selection.plan, [query.key])) : undefined;
  const all = (await matchingPlaces(front.ledger.blobs, selection, query)).fromPlace(query.cursor);
  const matches = chosen ? all.filter((place) => chosen.has(indexOf(selection, Math.floor(place / steps)))) : all;
  const places = [...matches.subarray(0, query.limit)];
  const indexes = [...new Set(places.map((place) => indexOf(selection, Math.floor(place / steps))))];
  const read = new Map((await readRows(front, selection, indexes)).map((row) => [row.index, row]));
  const keyOf = rowKeyReader(layout);
  const batchAt = (place: number): number => {
    const { cells, states } = selection;
    const asked = cells.askedAt(indexOf(selection, Math.floor(place / steps)) * steps + (place % steps));
    const state = asked < 0 ? State.pending : states.stateAt(asked);
    return state === State.open || state === State.done || state === State.failed
      ? states.manifest.get(states.ownerOf(asked))
      : 0;
  };
  const remoteIds = await remoteIdsOf(front.ledger.db, [...new Set(places.map(batchAt))]);
  const rows = places.flatMap((place) => {
    const row = read.get(indexOf(selection, Math.floor(place / steps)));
    if (!row) return [];
    const answer = answerOf(layout.steps[place % steps] as StepLayout, row.results[place % steps] as StepResult, query);
    return {
      index: row.index,
      row: row.number,
      key: keyOf?.(row.cells) ?? "",
      ...answer,
      batch_id: remoteIds.get(batchAt(place)) ?? "",
    };
  });
  const last = places[rows.length - 1];
  return { rows, cursor: last === undefined ? query.cursor : last + 1, remaining: matches.length - rows.length };
}

/** Rows with their cells. The cursor counts the rows that match, so a reader can go straight to any of them. */
export async function tablePage(
  front: Front,
  record: JobRecord,
  query: PageQuery & { in_force?: boolean; from_row?: number },
): Promise<TablePage> {
  const { blobs } = front.ledger;
  const { selection, matches } = await matchingRows(front, record, query);
  const { cells: jobCells, plan } = selection;
  const { layout } = plan;
  if (query.in_force) prepareSearch(blobs, jobCells);
  const first =
    query.from_row === undefined ? query.cursor : firstFrom(matches, await indexFromRow(blobs, plan, query.from_row));
  const keyOf = rowKeyReader(layout);
  const read = await readRows(front, selection, [...matches.subarray(first, first + query.limit)]);
  const rows = read.map(({ index, number, cells, results }) => ({
    index,
    row: number,
    key: keyOf?.(cells) ?? "",
    cells: layout.columns.map((_, column) => shortened(cellText(cells[column]))),
    answers: layout.steps.map((step, at) => {
      const { result, fields, error, ...rest } = answerOf(step, results[at] as StepResult, query);
      const position = index * layout.steps.length + at;
      const pin = jobCells.pinAt(position);
      return {
        ...rest,
        result: shortened(result),
        error: error && forCaller({ message: error, remedy: jobCells.faultAt(position)?.remedy }).message,
        fields: fields.map((one) => ({ ...one, value: shortened(one.value) })),
        pin: pin?.kind ?? "",
        stale: pin?.stale !== undefined,
      };
    }),
  }));
  const steps = layout.steps.map(({ name, yields, fields = [] }) => {
    const step = layout.job.steps[name] as Step;
    const reads = columnsRead(step, layout.columns, layout.steps.flatMap(resultColumns));
    return { name, yields, fields, reads, images: columnsRead({ images: step.images }, layout.columns) };
  });
  const { counts, errors } = selection.tally();
  return {
    columns: layout.columns,
    key: listedColumns(layout.job.key, layout.columns),
    steps,
    rows,
    first,
    total: matches.length,
    counts: { ...counts },
    errors: errors.map(({ code, check, count }) => ({ error: check ?? code, count })),
  };
}

/** The indexes in the plan of the rows that match, ascending. */
export async function matchingRows(
  front: Front,
  record: JobRecord,
  query: Filter & { in_force?: boolean },
): Promise<{ selection: Selection; matches: Uint32Array }> {
  const selection = await (query.in_force ? wholeSelectionOf(front, record) : selectionOf(front, record));
  const rows = (await matchingPlaces(front.ledger.blobs, selection, query)).rows();
  return { selection, matches: selection.rows ? rows.map((nth) => indexOf(selection, nth)) : rows };
}

export function wholeSelectionOf({ selections }: Front, record: JobRecord): Promise<Selection> {
  const { setup } = jobInForce(record);
  return selections.of({ ...setup, runSettings: { ...setup.runSettings, sample: 0, only: undefined } });
}

/** Of the first row whose number is at least this. Blank rows leave gaps in the numbers. */
async function indexFromRow(blobs: Blobs, plan: Plan, number: number): Promise<number> {
  let [low, high] = [0, plan.rowCount];
  while (low < high) {
    const middle = (low + high) >> 1;
    for await (const { numbers } of storedRows(blobs, plan, [middle])) {
      if ((numbers[0] as number) < number) low = middle + 1;
      else high = middle;
    }
  }
  return low;
}

export function shortened(text: string): string {
  return text.length > MAX_SHOWN_CHARACTERS ? `${text.slice(0, MAX_SHOWN_CHARACTERS).toWellFormed()}…` : text;
}

/** Stops early when the rows are very large. */
async function readRows({ ledger }: Front, { cells }: Selection, indexes: number[]): Promise<ResultRow[]> {
  const rows: ResultRow[] = [];
  let characters = 0;
  for await (const piece of readResults(ledger.blobs, cells, indexes)) {
    rows.push(...piece);
    for (const { results } of piece) for (const { text, line = "" } of results) characters += text.length + line.length;
    if (characters > MAX_PAGE_CHARACTERS) break;
  }
  return rows;
}

export function answerOf(step: StepLayout, result: StepResult, { baseUrl }: { baseUrl: string }): Answer {
  const locate = ({ name }: { name: string }): string => mediaUrl(baseUrl, name);
  const byField = step.fields && namedResultCells(step, result, locate);
  return {
    step: step.name,
    status: result.status,
    result: cellText(namedResultCells({ ...step, fields: undefined }, result, locate)[step.name]),
    error: result.error,
    fields:
      step.fields?.map((name, at) => ({ name, value: cellText(byField?.[valueColumns(step)[at] as string]) })) ?? [],
    media: result.media.map((file) => ({ url: locate(file), media_type: file.mediaType })),
    run_id: result.runId,
  };
}
