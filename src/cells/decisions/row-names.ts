import { hash } from "node:crypto";
import { BlobRanges } from "../../blobs/blob-ranges.ts";
import type { Blobs } from "../../blobs/blobs.ts";
import { type Cell, cellText } from "../../connectors/formats/table.ts";
import { isTemplatePart, listedColumns, nameReader } from "../../connectors/sinks/columns/row-key.ts";
import type { ResultLayout } from "../../connectors/sinks/job-results.ts";
import { ColumnNames } from "../../definition/column-names.ts";
import type { Step } from "../../definition/job-schema.ts";
import { normalText } from "../../definition/normal-text.ts";
import { keyCandidates } from "../../init/survey-table.ts";
import { WordList } from "../../memory/digests.ts";
import { StepGraph } from "../../plan/pipeline/step-graph.ts";
import { cellCount, type Plan } from "../../plan/plan.ts";
import { Field, SKIPPED } from "../../plan/requests/request-table.ts";
import { type Leaders, leaderOf } from "../../plan/snapshot/row-identities.ts";
import { cellsOf, rowsAsRead } from "../../plan/snapshot/stored-rows.ts";
import { askedText } from "../carry/basis.ts";
import { areDistinct, firstRows } from "../carry/comparison.ts";
import { imagesLabelAt } from "../carry/images-label.ts";
import { quickLabel } from "../carry/labels.ts";
import type { Naming, RowName } from "./decision-store.ts";
import { Lookalikes } from "./lookalikes.ts";

/** 66 bits. */
const DIGEST_CHARACTERS = 11;
const BLANK_NAME = /^\|*$/;

function digestOf(text: string): string {
  return hash("sha256", normalText(text), "base64url").slice(0, DIGEST_CHARACTERS);
}

/** The parts of a `Naming` that need no rows. */
export function stepNaming({ layout, readyMade }: Plan, step: number): Naming {
  const { job, columns, steps } = layout;
  const { name, fields, yields, reads } = steps[step] as ResultLayout["steps"][number];
  const options = job.steps[name] as Step;
  return {
    step: name,
    fields,
    yields,
    asked: digestOf(askedText(options)),
    files: digestOf(JSON.stringify([options.images, options.files])),
    group: listedColumns(options.group_by, columns),
    key: listedColumns(job.key, columns),
    columns: readyMade ? columns : StepGraph.of(layout).sourceColumns(step),
    reads: reads?.asked ?? [],
  };
}

/** For each step of a plan. */
export async function namingsOf(blobs: Blobs, plan: Plan): Promise<Naming[]> {
  const { job, columns, steps } = plan.layout;
  const namings = steps.map((_, step) => stepNaming(plan, step));
  if (job.key !== undefined) return namings;
  const sample = (await firstRows(blobs, plan)).map((cells) => cellsOf(plan, cells));
  const named = keyCandidates(columns);
  const unread = [...columns.keys()].filter((at) => !namings.some((each) => each.columns.includes(columns[at] ?? "")));
  const at = [...named, ...unread].find(
    (each) => areDistinct(sample, each) && !numbersRows(sample, each, named.includes(each) ? columns[each] : undefined),
  );
  const id = at === undefined ? undefined : { column: columns[at] as string, isFirm: named.includes(at) };
  return namings.map((naming) => ({ ...naming, id }));
}

/**
 * Such a column may be numbered afresh when the file is sorted, and would lead an edit to another row. One with an
 * id's name is taken at its word, unless it counts from the top. A SKU always is.
 */
function numbersRows(sample: Cell[][], column: number, idName: string | undefined): boolean {
  const first = cellText(sample[0]?.[column]).trim();
  if (idName !== undefined && (/sku/i.test(idName) || !/^[012]$/.test(first))) return false;
  return sample.every((cells, row) => Number(cellText(cells[column])) === Number(first) + row);
}

/** Reads the rows of a table as a `Naming` does, though that may be of another table. */
export class RowNamer {
  /** Each is absent if the naming has none, or the table no longer has it. A blank is "". */
  readonly group: ((cells: Cell[]) => string) | undefined;
  readonly key: ((cells: Cell[]) => string) | undefined;
  readonly id: ((cells: Cell[]) => string) | undefined;
  /** For each of the naming's columns, its index or -1. */
  readonly #indexes: number[];
  readonly hasAllColumns: boolean;
  /** Whether a row with other cells may be found by the values that its step reads. */
  readonly goesByValues: boolean;

  /** `now` stands in for a group or key whose column has been renamed. */
  constructor(layout: ResultLayout, naming: Naming, now = naming) {
    const { columns } = layout;
    const names = new ColumnNames(columns);
    const isThere = (part: string): boolean => isTemplatePart(part, columns) || names.matches(part).length === 1;
    function readerOf(parts: string[], instead: string[] = []): RowNamer["key"] {
      const read = nameReader(columns, parts.every(isThere) ? parts : instead);
      return read && ((cells) => normalText(read(cells)).replace(BLANK_NAME, ""));
    }
    this.group = readerOf(naming.group, now.group);
    this.key = readerOf(naming.key, now.key);
    this.id = naming.id && readerOf([naming.id.column]);
    this.#indexes = indexesNow(layout, names, naming);
    this.hasAllColumns = !this.#indexes.includes(-1);
    this.goesByValues = !this.key && !(naming.id?.isFirm && this.id) && this.hasAllColumns;
  }

  /** See `RowName.values`. A column that has gone is left out. */
  valuesOf(cells: Cell[]): string {
    let values = "";
    for (const index of this.#indexes) if (index >= 0) values += digestOf(cellText(cells[index]));
    return values;
  }

  /** Stored values, less the same columns. A column that has gone is no change to a row. */
  comparable(values: string): string {
    if (this.hasAllColumns) return values;
    const digestAt = (nth: number): string => values.slice(nth * DIGEST_CHARACTERS, (nth + 1) * DIGEST_CHARACTERS);
    return this.#indexes.map((index, nth) => (index < 0 ? "" : digestAt(nth))).join("");
  }

  /** What tells apart rows with the same values, where there is no key. */
  tieOf(cells: Cell[]): string {
    return this.id ? this.id(cells) : digestOf(cells.map(cellText).join("\0"));
  }
}

/**
 * Where each of a naming's columns is in a table, or -1. If its step reads as many new columns as have gone, they are
 * taken to have been renamed, so that a change to their values is still seen.
 */
function indexesNow(layout: ResultLayout, names: ColumnNames, naming: Naming): number[] {
  const indexOf = (column: string): number => names.matches(column)[0] ?? -1;
  const indexes = naming.columns.map(indexOf);
  const gone = indexes.filter((index) => index < 0).length;
  const step = layout.steps.findIndex(({ name }) => name === naming.step);
  if (gone === 0 || step < 0) return indexes;
  const added = StepGraph.of(layout)
    .sourceColumns(step)
    .map(indexOf)
    .filter((index) => !indexes.includes(index));
  return added.length === gone ? indexes.map((index) => (index < 0 ? (added.shift() as number) : index)) : indexes;
}

/** A row that its step's `when` turns away is in no group. */
export function isSkipped({ requests }: Plan, position: number): boolean {
  return requests.get(position, Field.route) === SKIPPED;
}

/**
 * The name of each cell that `namingAt` has one of `namings` for, a few at a time. It is asked about leaders' positions.
 * A group comes once its last row has been read.
 */
export async function* nameCells(
  blobs: Blobs,
  { plan, leaders }: { plan: Plan; leaders: Leaders },
  namings: Naming[],
  namingAt: (position: number) => Naming | undefined,
): AsyncGenerator<[position: number, name: RowName][]> {
  const width = plan.layout.steps.length;
  const namers = new Map(namings.map((each) => [each, new RowNamer(plan.layout, each)]));
  const byWholeRow = [...namers.values()].find(({ key, id }) => !key && !id);
  const wanted = new WordList();
  const lastOfGroup = leaders && new Uint32Array(cellCount(plan));
  for (let position = 0; position < cellCount(plan); position++) {
    const [leader, index] = [leaderOf(leaders, position), Math.floor(position / width)];
    if (!namingAt(leader)) continue;
    if (lastOfGroup) lastOfGroup[leader] = position;
    if (wanted.at(wanted.length - 1) !== index) wanted.push(index);
  }

  const lookalikes = await lookalikesOf(blobs, plan, [...namers.values()]);
  const unfinished = new Map<number, RowName>();
  const repeats = new Map<string, number>();
  const ranges = new BlobRanges(blobs);
  try {
    for await (const { indexes, rows, numbers } of rowsAsRead(blobs, plan, byWholeRow ? undefined : wanted.words)) {
      const names: [number, RowName][] = [];
      for (const [at, index] of indexes.entries()) {
        const cells = cellsOf(plan, rows[at]);
        const whole = byWholeRow?.tieOf(cells) ?? "";
        const repeat = repeats.get(whole) ?? 0;
        if (byWholeRow) repeats.set(whole, repeat + 1);
        for (let position = index * width; position < (index + 1) * width; position++) {
          const leader = leaderOf(leaders, position);
          const namer = namers.get(namingAt(leader) as Naming);
          if (!namer) continue;
          const named = unfinished.get(leader) ?? { name: "", row: 0, values: [] };
          if (position < (lastOfGroup?.[leader] ?? 0)) unfinished.set(leader, named);
          else {
            unfinished.delete(leader);
            names.push([leader, named]);
          }
          const values = namer.valuesOf(cells);
          if (named.values.at(-1) !== values) named.values.push(values);
          if (position !== leader) continue;
          const group = isSkipped(plan, position) ? "" : namer.group?.(cells);
          named.name = group || (namer.key ? namer.key(cells) : namer.tieOf(cells));
          named.row = numbers[at] as number;
          if (group) named.isGroup = true;
          else if (repeat > 0) named.repeat = repeat;
          if (lookalikes.get(namer)?.has(index)) named.hasLookalikes = true;
          if (plan.requests.isRequest(position))
            named.images = (await imagesLabelAt(ranges, plan, position)) || undefined;
        }
      }
      if (names.length > 0) yield names;
    }
  } finally {
    ranges.close();
  }
}

async function lookalikesOf(blobs: Blobs, plan: Plan, namers: RowNamer[]): Promise<Map<RowNamer, Lookalikes>> {
  const all = new Map(namers.flatMap((namer) => (namer.goesByValues ? [[namer, new Lookalikes(plan.rowCount)]] : [])));
  for await (const { indexes, rows } of all.size > 0 ? rowsAsRead(blobs, plan) : []) {
    for (const [at, index] of indexes.entries()) {
      const cells = cellsOf(plan, rows[at]);
      for (const [namer, each] of all)
        each.add(index, quickLabel(namer.valuesOf(cells)), quickLabel(namer.tieOf(cells)));
    }
  }
  return all;
}
