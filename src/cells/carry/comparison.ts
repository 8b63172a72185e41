import { setImmediate } from "node:timers/promises";
import type { Blobs } from "../../blobs/blobs.ts";
import { type Cell, cellText } from "../../connectors/formats/table.ts";
import { Replacer } from "../../connectors/sinks/columns/replacer.ts";
import { listedColumns } from "../../connectors/sinks/columns/row-key.ts";
import type { ResultLayout } from "../../connectors/sinks/job-results.ts";
import { parseRecord, recordCells } from "../../connectors/sources/ready-records.ts";
import type { Output, Step } from "../../definition/job-schema.ts";
import { keyCandidates } from "../../init/survey-table.ts";
import { inputColumnsIn, StepGraph } from "../../plan/pipeline/step-graph.ts";
import type { Plan, Route } from "../../plan/plan.ts";
import { rowsAsRead } from "../../plan/snapshot/stored-rows.ts";
import { asksTheSame, columnsRead, WHOLE_REQUEST } from "./basis.ts";
import type { Label } from "./labels.ts";
import { RowLabels } from "./row-labels.ts";

/** A label of the earlier plan's rows, and the same of the new plan's. */
export interface Both {
  before: Label;
  after: Label;
}

/** A step of the new plan, beside the earlier plan's. */
export interface StepPair {
  /** Among the earlier plan's steps, or -1. */
  earlier: number;
  /** Whether `share_identical` has been turned off. */
  stopsSharing: boolean;
  group: Both;
  /** The columns that either form of the step reads, and that the earlier table has. */
  compared: string[];
  values: Both;
  /** What tells its rows apart: `values`, and for a later step also those that its inputs read. */
  sources: Both;
  /** Of the new rows: the values that the new step reads. */
  read: Label;
}

interface Side {
  layout: ResultLayout;
  readyMade: boolean;
}

const SAMPLED_ROWS = 1000;

/** The rows of a job's earlier plan and of its new one, as labels, and what tells one row from another. */
export class Comparison {
  readonly before = new RowLabels();
  readonly after = new RowLabels();
  /**
   * What `row` stands for. Only a key says that a row is another. Without one a row is known by its values, and a
   * column that looks like an id, or else the whole row, tells apart those whose values are the same.
   */
  readonly identity: "key" | "id" | "cells";
  readonly row: Both;
  readonly steps: StepPair[];
  /** In a pipeline, the values that any step reads. */
  readonly allValues: Both | undefined;
  /** For each of the earlier plan's steps: its groups, and the values that it read. */
  readonly earlierSteps: { group: Label; read: Label }[];
  /** All that the new steps read, `when` included, and the columns that a `replace` writes. */
  readonly columns: string[];
  /** Those of both plans, since `export` may have written the new ones with the earlier plan's results. */
  readonly outputs: Output[];
  readonly #earlier: Side;
  readonly #side: Side;

  /** `sample` is the start of the earlier plan's rows. */
  private constructor(earlier: Side, side: Side, sample: Cell[][]) {
    [this.#earlier, this.#side] = [earlier, side];
    const had = columnsOf(earlier);
    this.before.useColumns(had);
    this.after.useColumns(columnsOf(side));
    const [olds, news] = [Object.entries(earlier.layout.job.steps), Object.entries(side.layout.job.steps)];

    const graph = StepGraph.of(side.layout);
    const renamed = olds.filter(([name]) => !Object.hasOwn(side.layout.job.steps, name));
    this.steps = news.map(([name, step], nth) => {
      const namesake = olds.find(([oldName]) => oldName === name);
      const likeness = namesake ? -1 : renamed.findIndex(([, old]) => asksTheSame(old, step));
      const old = namesake ?? (likeness < 0 ? undefined : renamed.splice(likeness, 1)[0]);
      const read = this.#reads(side, step, resultsOf(side, name));
      const compared = [...read, ...(old ? this.#reads(earlier, old[1], resultsOf(earlier, old[0])) : [])].flatMap(
        (column) => had[this.before.indexOf(column)] ?? [],
      );
      // A column that has gone, and that the new step does without, is no change to a row.
      const kept = compared.filter((column) => this.after.indexOf(column) >= 0 || read.includes(column));
      return {
        earlier: old ? olds.indexOf(old) : -1,
        stopsSharing: old?.[1].share_identical === true && !step.share_identical,
        group: this.#byName(listedColumns(step.group_by, columnsOf(side))),
        compared: [...new Set(kept)],
        values: this.byValues(kept),
        sources: this.byValues(graph.isLater(nth) ? graph.sourceColumns(nth) : kept),
        read: this.after.byValues(read),
      };
    });
    this.allValues = graph.isPipeline ? this.byValues(this.steps.flatMap(({ compared }) => compared)) : undefined;
    this.earlierSteps = olds.map(([name, step]) => ({
      group: this.before.byName(listedColumns(step.group_by, had)),
      read: this.before.byValues(this.#reads(earlier, step, resultsOf(earlier, name))),
    }));
    const conditions = inputColumnsIn(
      news.map(([, { when }]) => when ?? ""),
      had,
      side.layout.steps.flatMap(({ reads }) => reads?.when ?? []),
    );
    this.outputs = [earlier, side].flatMap(({ layout }) => layout.job.outputs ?? []);
    const replaced = this.outputs
      .flatMap((output) => (output.replace ? new Replacer(earlier.layout, output).replacements : []))
      .map(({ column }) => earlier.layout.columns[column] as string);
    this.columns = [...new Set([...this.steps.flatMap(({ compared }) => compared), ...conditions, ...replaced])];

    const [key, oldKey] = [keyOf(side), keyOf(earlier)];
    const keyBefore = key.every((column) => this.before.indexOf(column) >= 0) ? key : oldKey;
    const shared = had.filter((column) => this.after.indexOf(column) >= 0);
    const id = [
      ...keyCandidates(had).map((column) => had[column] as string),
      ...had.filter((column) => !this.columns.includes(column)),
    ].find((column) => shared.includes(column) && areDistinct(sample, this.before.indexOf(column)));
    if (
      key.length > 0 &&
      keyBefore.length > 0 &&
      (keyBefore === key || oldKey.every((column) => !shared.includes(column)))
    ) {
      this.identity = "key";
      this.row = { before: this.before.byName(keyBefore), after: this.after.byName(key) };
    } else {
      this.identity = id === undefined ? "cells" : "id";
      this.row = id === undefined ? this.byValues(shared) : this.#byName([id]);
    }
  }

  /** Ask for any further labels, and then call `labelEarlierRows`. */
  static async of(blobs: Blobs, plan: Plan, layout: ResultLayout, readyMade: boolean): Promise<Comparison> {
    const earlier = { layout: plan.layout, readyMade: plan.readyMade !== undefined };
    const sample = (await firstRows(blobs, plan)).map((cells) => cellsOfSide(earlier, cells));
    // The columns of ready-made requests are known only once they have been read.
    const columns = readyMade && !layout.resultLines ? plan.layout.columns : layout.columns;
    return new Comparison(earlier, { layout: { ...layout, columns }, readyMade }, sample);
  }

  async labelEarlierRows(blobs: Blobs, plan: Plan, signal: AbortSignal | undefined): Promise<void> {
    for await (const { rows, indexes } of rowsAsRead(blobs, plan)) {
      for (const [at, cells] of rows.entries())
        this.before.set(indexes[at] as number, cellsOfSide(this.#earlier, cells));
      await setImmediate();
      signal?.throwIfAborted();
    }
  }

  labelNewRows(firstIndex: number, rows: Cell[][]): void {
    this.after.useColumns(columnsOf(this.#side));
    for (const [at, cells] of rows.entries()) this.after.set(firstIndex + at, cellsOfSide(this.#side, cells));
  }

  byValues(columns: string[]): Both {
    return { before: this.before.byValues(columns), after: this.after.byValues(columns) };
  }

  /** The values that a step of the earlier plan, or of one before it, reads. */
  readBy({ options, reads }: Route): Both {
    return this.byValues(this.#reads(this.#earlier, options, reads));
  }

  /** The same, less the columns that have gone: a kept value needs them no longer. */
  stillReadBy({ options, reads }: Route): Both {
    return this.byValues(
      this.#reads(this.#earlier, options, reads).filter((column) => this.after.indexOf(column) >= 0),
    );
  }

  #byName(columns: string[]): Both {
    return { before: this.before.byName(columns), after: this.after.byName(columns) };
  }

  #reads({ layout, readyMade }: Side, step: Step, results: string[] | undefined): string[] {
    return readyMade ? [WHOLE_REQUEST] : columnsRead(step, layout.columns, results);
  }
}

function resultsOf({ layout }: Side, step: string): string[] | undefined {
  return layout.steps.find(({ name }) => name === step)?.reads?.asked;
}

function columnsOf({ layout, readyMade }: Side): string[] {
  return readyMade ? [WHOLE_REQUEST, ...layout.columns] : layout.columns;
}

function cellsOfSide({ layout, readyMade }: Side, stored: Cell[]): Cell[] {
  return readyMade ? [stored[0], ...recordCells(parseRecord(stored[0]), layout.columns)] : stored;
}

function keyOf({ layout }: Side): string[] {
  return layout.resultLines ? layout.columns : listedColumns(layout.job.key, layout.columns);
}

/** The stored rows by which a column is judged to be an id. */
export async function firstRows(blobs: Blobs, plan: Plan): Promise<Cell[][]> {
  const indexes = Array.from({ length: Math.min(SAMPLED_ROWS, plan.rowCount) }, (_, row) => row);
  const sample: Cell[][] = [];
  for await (const { rows } of rowsAsRead(blobs, plan, indexes)) sample.push(...rows);
  return sample;
}

export function areDistinct(rows: Cell[][], column: number): boolean {
  const values = new Set(rows.map((cells) => cellText(cells[column]).trim()));
  return values.size === rows.length && !values.has("");
}
