import type { Blobs } from "../../blobs/blobs.ts";
import type { Cell } from "../../connectors/formats/table.ts";
import { cellText } from "../../connectors/formats/table.ts";
import { pushResultCells, resultColumns } from "../../connectors/sinks/columns/result-columns.ts";
import type { StepLayout, StepResult } from "../../connectors/sinks/job-results.ts";
import { normalText } from "../../definition/normal-text.ts";
import type { MediaFile } from "../../media/media-file.ts";
import { MEDIA_REFERENCE } from "../../media/media-file.ts";
import { DIGEST_WORDS, writeDigest } from "../../memory/digests.ts";
import { StepGraph } from "../../plan/pipeline/step-graph.ts";
import type { CellView } from "../cell-view.ts";
import { readResults } from "../result-reader.ts";

/** A row as a later step reads it. */
export interface RowInputs {
  position: number;
  /** The number that a spreadsheet shows. */
  number: number;
  /** The input's. */
  cells: Cell[];
  /** The value of another step's column. A file is a reference to it. */
  result(column: string): Cell;
  /** Those that its inputs made. */
  media: MediaFile[];
}

/** The label of the values of a request that reads none. */
export const NO_VALUES = [2, 2] as const;

/**
 * Reads, for cells of one step at ascending `positions`, their rows and the answers of the steps that make `columns`.
 * A batch may settle, or a pin land, meanwhile. A row that this touches is left out, so each piece is true when it is given.
 */
export async function* readInputs(
  blobs: Blobs,
  cells: CellView,
  positions: number[],
  columns: string[],
): AsyncGenerator<RowInputs[]> {
  const { layout } = cells.plan;
  const width = layout.steps.length;
  const inputs = StepGraph.of(layout).stepsOf(columns);
  const places = new Map(
    inputs.flatMap((input) => resultColumns(layout.steps[input] as StepLayout)).map((name, at) => [name, at]),
  );
  const step = (positions[0] ?? 0) % width;
  const shown = (index: number): number => inputsShown(cells, index, inputs);
  const indexes = positions.map((position) => (position - step) / width);
  const shownBefore = Int32Array.from(indexes, shown);
  let next = 0;
  for await (const piece of readResults(blobs, cells, indexes, inputs)) {
    const steady = piece.filter(({ index }) => shown(index) === shownBefore[next++]);
    yield steady.map(({ index, number, cells: own, results }) => {
      const values: Cell[] = [];
      for (const input of inputs) {
        // A done cell's error is that of a redo, and says nothing of its value.
        const result = { ...(results[input] as StepResult), error: "" };
        pushResultCells(values, layout.steps[input] as StepLayout, result, ({ name }) => MEDIA_REFERENCE + name);
      }
      const media = inputs.flatMap((input) => results[input]?.media ?? []);
      return {
        position: index * width + step,
        number,
        cells: own,
        result: (column) => values[places.get(column) ?? -1],
        media,
      };
    });
  }
}

/** A number that changes with what the cells of these steps show in a row. */
export function inputsShown(cells: CellView, index: number, inputs: number[]): number {
  return inputs.reduce((sum, input) => {
    const { status, request, pin } = cells.resolve(index * cells.plan.layout.steps.length + input);
    const shown = pin?.label(0) ?? 2 * request + Number(status === "done");
    return (Math.imul(sum, 0x9e3779b1) + shown) | 0;
  }, 0);
}

/** The `values` of a request that reads these columns. See `Made`. */
export function valuesLabel(row: RowInputs, columns: string[] = []): readonly number[] {
  if (columns.length === 0) return NO_VALUES;
  const digest = new Uint32Array(DIGEST_WORDS);
  // A template tells the text "false" from the value.
  const typed = columns.map(row.result).map((cell) => (typeof cell === "string" ? "" : "\x01") + cellText(cell));
  writeDigest(digest, 0, normalText(typed.join("\0")));
  return [digest[0] as number, digest[1] as number];
}
