import { StoredAnswer } from "../../answers/answer-file.ts";
import { readIntactAnswers } from "../../answers/find-damage.ts";
import { tidyText } from "../../answers/judge.ts";
import { BlobRanges } from "../../blobs/blob-ranges.ts";
import type { Blobs } from "../../blobs/blobs.ts";
import { type Cell, cellText } from "../../connectors/formats/table.ts";
import { renderOrWarn } from "../../connectors/sinks/columns/chosen-rows.ts";
import { joinedCells } from "../../connectors/sinks/columns/joined-rows.ts";
import { compileOutput } from "../../connectors/sinks/columns/output-templates.ts";
import { Replacer } from "../../connectors/sinks/columns/replacer.ts";
import { jsonCell } from "../../connectors/sinks/columns/result-columns.ts";
import { isUnorderedList, listWording, wording } from "../../connectors/sinks/columns/wording.ts";
import type { ResultLayout, ResultRow, StepResult } from "../../connectors/sinks/job-results.ts";
import { OutputTally } from "../../connectors/sinks/output-tally.ts";
import { parseRecord } from "../../connectors/sources/ready-records.ts";
import { foldName } from "../../definition/column-names.ts";
import type { Output } from "../../definition/job-schema.ts";
import { normalText } from "../../definition/normal-text.ts";
import { isBubble } from "../../definition/places.ts";
import { booleanOf } from "../../definition/typed-text.ts";
import { isJsonObject, type JsonObject } from "../../json/json.ts";
import type { MediaFile } from "../../media/media-file.ts";
import { WordList } from "../../memory/digests.ts";
import { addToGroup } from "../../memory/group-by.ts";
import { schemaOf } from "../../plan/plan.ts";
import { State } from "../../plan/requests/request-states.ts";
import { leaderOf } from "../../plan/snapshot/row-identities.ts";
import { withOriginals } from "../../plan/snapshot/row-pack.ts";
import { cellsOf, rowsAsRead } from "../../plan/snapshot/stored-rows.ts";
import type { Cells } from "../cells.ts";
import { valuesOf } from "../decisions/cell-decisions.ts";
import { type Decided, withEarlier } from "../decisions/decision-log.ts";
import type { Pins } from "../decisions/pins.ts";
import { readResults } from "../result-reader.ts";
import type { Both, Comparison } from "./comparison.ts";
import type { Earlier } from "./earlier.ts";
import { isBlankLabel, joinLabels, LabelIndex } from "./labels.ts";
import { type IndexedPast, indexByRow, type PastCells } from "./past-cells.ts";

/** A new row in which something that steps read is not as it was. */
interface Doubtful {
  /** In its chunk. */
  at: number;
  /** What steps read in it before, by column of `Comparison.columns`. Absent for a row that the job has never had. */
  before?: (string | undefined)[];
  /** The same of the row that its group's request was made from. */
  ofLeader?: (string | undefined)[];
  /** The earlier plan's row, or -1. */
  earlier: number;
  /** The `wording` of what the job delivered for it, and the names of its media. */
  delivered: Set<string>;
  media: string[];
  /** The columns of `Comparison.columns` that held the job's output last time too. */
  returned: number[];
  /** Under the earlier plan's columns, with its originals, and its leader's cells where it has none. */
  result?: ResultRow;
  /** The values that people have pinned it to, each with its step among the earlier plan's, or -1. */
  decided: [Decided, step: number][];
  /** Answers yet to be added to `delivered`, each with its step among the earlier plan's, or -1. */
  answers: [blob: string, slot: number, step: number, schema: JsonObject | undefined][];
}

const NO_RESULT: StepResult = { status: "pending", text: "", media: [], error: "", runId: "" };
/** A row of the past may have been set aside many times. Only so many of the latest are looked at. */
const MAX_PAST_CELLS = 50;
/** Rows that differ in yet other ways count as changed, in no named column. */
const MAX_COLUMN_SETS = 10_000;

/**
 * Notices the job's own output come back, as when a shop imports our titles and its next export holds them. Steps
 * then read the original, or each week would buy a rewrite of the last rewrite.
 */
export class OwnOutput {
  /** How many rows hold some. */
  rows = 0;
  /** For each new row and step, the columns that changed: an index into `columnSets` plus 1. */
  readonly changedColumns = new WordList();
  readonly #columnSets = new Map<string, number>();
  readonly #blobs: Blobs;
  readonly #ranges: BlobRanges;
  readonly #earlier: Cells;
  readonly #past: PastCells[];
  readonly #comparison: Comparison;
  /** What may name a row, the surest first. */
  readonly #names: Both[];
  readonly #whole: Both;
  /** What the outputs wrote for a row, which may have words of their own around an answer. */
  readonly #written: (row: ResultRow) => Cell[];
  /** By column of `Comparison.columns`. Where `replace` or Bubble's `columns` say which columns are written back, only those can come back. */
  readonly #isWrittenBack: boolean[];
  /** Of the new rows. */
  readonly #layout: ResultLayout;
  #unplacedOf: ((cells: Cell[]) => Decided[]) | undefined;
  #indexes: { whole: LabelIndex; names: LabelIndex[] } | undefined;
  #pastIndexes: Promise<IndexedPast[]> | undefined;

  /** Before any row is labelled. */
  constructor(blobs: Blobs, { cells: earlier, past }: Earlier, comparison: Comparison, after: ResultLayout) {
    this.#layout = after;
    this.#blobs = blobs;
    this.#ranges = new BlobRanges(blobs);
    // An answer may have been delivered before the check that it now fails was added.
    this.#earlier = earlier.under();
    this.#past = past;
    this.#comparison = comparison;
    const { row, identity, steps, columns } = comparison;
    this.#names = [...(identity === "cells" ? [] : [row]), ...steps.map(({ group }) => group)];
    const parts = [...this.#names, comparison.byValues(columns)];
    this.#whole = {
      before: joinLabels(...parts.map(({ before }) => before)),
      after: joinLabels(...parts.map(({ after }) => after)),
    };
    const { layout } = earlier.plan;
    this.#written = writtenBy(layout, comparison.outputs);
    const writtenBack = ({ path, columns, replace }: Output): Output["replace"] => (isBubble(path) ? columns : replace);
    const replaced = comparison.outputs.flatMap((output) => Object.keys(writtenBack(output) ?? {}).map(foldName));
    const isStated = layout.job.outputs?.some(writtenBack);
    this.#isWrittenBack = columns.map((column) => !isStated || replaced.includes(foldName(column)));
  }

  get columnSets(): string[][] {
    return [...this.#columnSets.keys()].map((set) => JSON.parse(set));
  }

  /** For rows that have just been labelled. One that gets originals is labelled again, as steps will read it. */
  async originalsOf(firstIndex: number, rows: Cell[][]): Promise<Cell[][] | undefined> {
    const { columns, after, steps } = this.#comparison;
    const indexes = columns.map((column) => after.indexOf(column));
    const doubtful = this.#doubtful(firstIndex, rows.length);
    this.changedColumns.grow(rows.length * steps.length);
    if (doubtful.length === 0) return undefined;
    await this.#readEarlier(doubtful);
    await this.#readPast(firstIndex, doubtful);
    for (const row of doubtful) row.result ??= this.#withoutResults(row, rows[row.at] as Cell[]);
    await this.#readAnswers(doubtful);
    if (this.#earlier.pins) await this.#readDecided(this.#earlier.pins, doubtful, rows);

    const originals: Cell[][] = rows.map(() => []);
    const rowsBefore = this.rows;
    for (const { at, before, ofLeader, delivered, media, returned } of doubtful) {
      const [cells, found] = [rows[at] as Cell[], originals[at] as Cell[]];
      const changed = columns.filter((column, nth) => {
        const [index, original] = [indexes[nth] as number, before?.[nth]];
        const text = cellText(cells[index]);
        if (original === undefined || normalText(text) === normalText(original)) return false;
        if (!this.#isWrittenBack[nth] && !returned.includes(nth)) return true;
        if (!isDelivered(delivered, column, text) && !media.some((name) => text.includes(name))) return true;
        // A shop keeps a product's own values on whichever of its rows comes first.
        found[index] = original || (ofLeader?.[nth] ?? original);
        return false;
      });
      for (const [step, { compared }] of steps.entries()) {
        const set = JSON.stringify(changed.filter((name) => compared.includes(name)));
        if (set !== "[]" && !this.#columnSets.has(set) && this.#columnSets.size < MAX_COLUMN_SETS)
          this.#columnSets.set(set, this.#columnSets.size + 1);
        this.changedColumns.set((firstIndex + at) * steps.length + step, this.#columnSets.get(set) ?? 0);
      }
      if (found.length === 0) continue;
      this.rows++;
      after.set(firstIndex + at, withOriginals(cells, found));
    }
    return this.rows > rowsBefore ? originals : undefined;
  }

  #doubtful(firstIndex: number, count: number): Doubtful[] {
    const { rowCount } = this.#earlier.plan;
    if (
      this.#names.every(({ after }) =>
        Array.from({ length: count }).every((_, at) => isBlankLabel(after, firstIndex + at)),
      )
    )
      return [];
    this.#indexes ??= {
      whole: new LabelIndex(this.#whole.before, rowCount),
      names: this.#names.map(({ before }) => new LabelIndex(before, rowCount, (row) => !isBlankLabel(before, row))),
    };
    const { whole, names } = this.#indexes;
    const doubtful: Doubtful[] = [];
    for (let at = 0; at < count; at++) {
      if (whole.find(this.#whole.after, firstIndex + at) >= 0) continue;
      const found = this.#names.map(({ after }, nth) => (names[nth] as LabelIndex).find(after, firstIndex + at));
      const nth = found.findIndex((row) => row >= 0);
      doubtful.push({
        at,
        earlier: nth < 0 ? -1 : this.#sourceOf(found[nth] as number, nth),
        delivered: new Set(),
        media: [],
        returned: [],
        decided: [],
        answers: [],
      });
    }
    return doubtful;
  }

  /** For a row that was found by its group, the row that the group's request was made from. */
  #sourceOf(row: number, name: number): number {
    const { steps } = this.#comparison;
    const step = steps[name - (this.#names.length - steps.length)]?.earlier ?? -1;
    const width = this.#earlier.plan.layout.steps.length;
    return step < 0 ? row : Math.floor(leaderOf(this.#earlier.leaders, row * width + step) / width);
  }

  async #readEarlier(doubtful: Doubtful[]): Promise<void> {
    const { plan, states } = this.#earlier;
    const { columns, before } = this.#comparison;
    const known = doubtful.filter(({ earlier }) => earlier >= 0).sort((a, b) => a.earlier - b.earlier);
    const wanted = known.map(({ earlier }) => earlier);
    const indexes = columns.map((column) => before.indexOf(column));
    const steps = plan.layout.steps.length;
    const leaderOfRow = (row: number): number =>
      plan.layout.steps
        .map((_, step) => Math.floor(leaderOf(this.#earlier.leaders, row * steps + step) / steps))
        .find((leader) => leader !== row) ?? row;
    const read = new Map<number, Cell[]>();
    const withLeaders = [...new Set([...wanted, ...wanted.map(leaderOfRow)])].sort((a, b) => a - b);
    for await (const stored of rowsAsRead(this.#blobs, plan, withLeaders)) {
      for (const [at, cells] of stored.rows.entries()) read.set(stored.indexes[at] as number, cells);
    }
    const compared = (cells: Cell[]): Doubtful["before"] =>
      indexes.map((index) => (index < 0 ? undefined : cellText(cells[index])));

    let next = 0;
    for await (const piece of readResults(this.#blobs, this.#earlier, wanted, undefined, this.#ranges)) {
      for (const result of piece) {
        const row = known[next++] as Doubtful;
        const [own = [], ofLeader = []] = [read.get(row.earlier), read.get(leaderOfRow(row.earlier))];
        [row.before, row.ofLeader] = [compared(own), compared(ofLeader)];
        const cells = Array.from(
          { length: Math.max(own.length, ofLeader.length) },
          (_, at) => own[at] || (ofLeader[at] ?? own[at]),
        );
        row.result = { ...result, cells: cellsOf(plan, cells) };
        for (const value of result.results) deliver(row, value);
        this.#deliverWritten(row, result);
        if (cells.some((cell, column) => cell !== result.cells[column])) this.#deliverWritten(row, row.result);
        // What was our output last week still is, even if no answer that the job holds now says so.
        indexes.forEach((index, nth) => {
          const text = cellText(result.cells[index]);
          if (index < 0 || text === row.before?.[nth]) return;
          row.delivered.add(wording(text));
          row.returned.push(nth);
        });
        for (
          let position = result.index * result.results.length;
          position < (result.index + 1) * result.results.length;
          position++
        ) {
          const { request: shownRequest, pin } = this.#earlier.resolve(position);
          const shown = pin ? -1 : shownRequest;
          const decided = this.#earlier.pins?.at(leaderOf(this.#earlier.leaders, position));
          for (const each of withEarlier(decided)) row.decided.push([each, position % result.results.length]);
          for (const request of plan.chains.of(position).filter((each) => each !== shown)) {
            const blob = states.stateAt(request) === State.done ? states.answersAt(request) : undefined;
            if (blob)
              row.answers.push([
                blob,
                states.slot[states.ownerOf(request)] as number,
                position % result.results.length,
                schemaOf(plan, request),
              ]);
          }
        }
      }
    }
  }

  #deliverWritten(row: Doubtful, result: ResultRow): void {
    for (const cell of this.#written(result)) deliver(row, { text: cellText(cell) });
  }

  /** A row that the earlier plan lacks, as it would have been there. */
  #withoutResults({ before }: Doubtful, cells: Cell[]): ResultRow {
    const { layout } = this.#earlier.plan;
    const { columns, after } = this.#comparison;
    const own = before ? layout.columns.map((name) => before[columns.indexOf(name)] ?? cells[after.indexOf(name)]) : [];
    return { index: 0, number: 0, cells: own, results: layout.steps.map(() => NO_RESULT) };
  }

  async #readPast(firstIndex: number, doubtful: Doubtful[]): Promise<void> {
    this.#pastIndexes ??= indexByRow(this.#past);
    const past = await this.#pastIndexes;
    const { steps } = this.#earlier.plan.layout;
    try {
      for (const row of doubtful) {
        const labels = this.#names.filter(({ after }) => !isBlankLabel(after, firstIndex + row.at));
        const found = past.flatMap((each) =>
          labels.flatMap(({ after }) => each.byRow.all(after, firstIndex + row.at).map((nth) => ({ ...each, nth }))),
        );
        for (const { cells, index, nth } of found.slice(0, MAX_PAST_CELLS)) {
          const { requests, values } = await index.read(this.#ranges, nth);
          if (values)
            row.before ??= this.#comparison.columns.map((column) =>
              Object.hasOwn(values, column) ? values[column] : undefined,
            );
          for (const { answer, route, schema } of requests) {
            const step = steps.findIndex(({ name }) => name === cells.header.routes[route]?.step);
            const { answers, schemas } = cells.header;
            if (answer) row.answers.push([answers[answer[0]] as string, answer[1], step, schemas[schema - 1]]);
          }
        }
      }
    } finally {
      this.#ranges.close();
    }
  }

  async #readAnswers(doubtful: Doubtful[]): Promise<void> {
    const byBlob = new Map<string, (StoredAnswer & { row: Doubtful; step: number; schema?: JsonObject })[]>();
    for (const row of doubtful) {
      for (const [blob, slot, step, schema] of row.answers)
        addToGroup(byBlob, blob, Object.assign(new StoredAnswer(slot), { row, step, schema }));
    }
    try {
      for (const [blob, wanted] of byBlob)
        await readIntactAnswers(this.#ranges, blob, wanted, ({ row, step, schema }, value) => {
          const { media = [] } = value;
          // Which of these the cell showed depends on the format that stored it.
          for (const text of new Set([value.text ?? "", tidyText(value, schema)]))
            this.#deliverEarlier(row, step, text, media);
        });
    } finally {
      this.#ranges.close();
    }
  }

  /** A row that has been away may come back with an edit that was left without it. */
  async #readDecided(pins: Pins, doubtful: Doubtful[], rows: Cell[][]): Promise<void> {
    const { plan } = this.#earlier;
    this.#unplacedOf ??= (await import("../decisions/place-pins.ts")).finderByName(this.#layout, pins);
    for (const row of doubtful) {
      for (const each of this.#unplacedOf(rows[row.at] as Cell[]).flatMap(withEarlier))
        row.decided.push([each, plan.layout.steps.findIndex(({ name }) => name === each.naming.step)]);
    }
    const all = doubtful.flatMap((row) => row.decided.map(([decided, step]) => ({ row, decided, step })));
    const values = await valuesOf(
      this.#blobs,
      this.#earlier,
      all.map(({ decided }) => decided),
    );
    for (const [nth, { row, step }] of all.entries())
      this.#deliverEarlier(row, step, values[nth]?.text ?? "", values[nth]?.media ?? []);
  }

  #deliverEarlier(row: Doubtful, step: number, text: string, media: readonly MediaFile[]): void {
    deliver(row, { text, media });
    // An answer of an older form of the step may not be the JSON that its columns now come from.
    const isUnfit = this.#earlier.plan.layout.steps[step]?.fields && parseRecord(text) instanceof SyntaxError;
    if (!row.result || step < 0 || isUnfit) return;
    const results = row.result.results.with(step, { ...NO_RESULT, status: "done", text, media });
    this.#deliverWritten(row, { ...row.result, results });
  }
}

function writtenBy(layout: ResultLayout, outputs: Output[]): (row: ResultRow) => Cell[] {
  const distinct = [...new Map(outputs.map((output) => [JSON.stringify(output), output])).values()];
  const columns = distinct
    .flatMap((output) => compileOutput(layout, output).columns)
    .filter(({ steps }) => steps.length > 0);
  const replacers = distinct.filter(({ replace }) => replace).map((output) => new Replacer(layout, output));
  const unheard = new OutputTally();
  const byName = ({ name }: MediaFile): string => name;
  return (row) => {
    const joined = columns.length > 0 ? joinedCells(layout, row, byName) : [];
    return [
      ...columns.map((template) => renderOrWarn(template, joined, row, unheard)),
      ...replacers.flatMap((replacer) => replacer.valuesOf(row, byName, unheard).map(({ value }) => value)),
    ];
  };
}

/** A shop sorts a list, and drops what it repeats. */
function isDelivered(delivered: Set<string>, column: string, text: string): boolean {
  const words = wording(text);
  if (delivered.has(words)) return true;
  if (!words.includes(",") && !isUnorderedList(column)) return false;
  const list = listWording(words);
  return [...delivered].some((each) => listWording(each) === list);
}

/** Adds an answer, and each of its fields. A number or a yes is too likely to be in the input by chance. */
function deliver(row: Doubtful, { text = "", media = [] }: { text?: string; media?: readonly MediaFile[] }): void {
  const answer = text.startsWith("{") ? parseRecord(text) : undefined;
  const fields =
    isJsonObject(answer) && !(answer instanceof SyntaxError)
      ? Object.values(answer).map((field) => cellText(jsonCell(field)))
      : [];
  for (const value of [text, ...fields]) {
    const words = wording(value);
    if (/\p{L}/u.test(words) && booleanOf(words) === undefined) row.delivered.add(words);
  }
  for (const { name } of media) row.media.push(name.slice(0, name.lastIndexOf(".")));
}
