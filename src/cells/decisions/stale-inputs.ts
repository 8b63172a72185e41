import type { Blobs } from "../../blobs/blobs.ts";
import { StepGraph } from "../../plan/pipeline/step-graph.ts";
import type { CellView } from "../cell-view.ts";
import { inputsShown, readInputs, valuesLabel } from "../pipeline/step-inputs.ts";
import type { Naming } from "./decision-store.ts";
import type { Pins } from "./pins.ts";

/** The label of the results that each cell reads under its naming. A cell has none while they are not all in. */
export async function inputLabels(
  blobs: Blobs,
  cells: CellView,
  namings: Iterable<[position: number, naming: Naming]>,
): Promise<Map<number, readonly number[]>> {
  const graph = StepGraph.of(cells.plan.layout);
  const width = cells.plan.layout.steps.length;
  const lists = new Map<string, { reads: string[]; positions: number[] }>();
  for (const [position, { reads }] of namings) {
    if (reads.length === 0 || reads.some((column) => graph.stepOf(column) < 0)) continue;
    const first = position - (position % width);
    const isIn = (input: number): boolean => ["done", "skipped"].includes(cells.resolve(first + input).status);
    if (!graph.stepsOf(reads).every(isIn)) continue;
    const key = [position % width, ...reads].join("\0");
    const list = lists.get(key) ?? { reads, positions: [] };
    if (list.positions.push(position) === 1) lists.set(key, list);
  }
  const labels = new Map<number, readonly number[]>();
  for (const { reads, positions } of lists.values()) {
    positions.sort((a, b) => a - b);
    for await (const rows of readInputs(blobs, cells, positions, reads))
      for (const row of rows) labels.set(row.position, valuesLabel(row, reads));
  }
  return labels;
}

/** Finds the pinned cells of later steps whose inputs now hold other results than when they were pinned. */
export class StaleInputs {
  readonly #blobs: Blobs;
  readonly #pins: Pins;
  /** By position, what its inputs showed when it was last looked at. */
  readonly #shown = new Map<number, number>();
  #stale: ReadonlySet<number> = new Set();

  constructor(blobs: Blobs, pins: Pins) {
    this.#blobs = blobs;
    this.#pins = pins;
  }

  /** Gives the same set for as long as no input changes. */
  async catchUp(cells: CellView): Promise<ReadonlySet<number>> {
    const graph = StepGraph.of(cells.plan.layout);
    const width = cells.plan.layout.steps.length;
    const due: [number, Naming][] = [];
    const shown: number[] = [];
    for (const [position, { kind, naming, entry }] of this.#pins.placed) {
      if (!entry.inputs || kind === "lift") continue;
      const now = inputsShown(cells, Math.floor(position / width), graph.stepsOf(naming.reads));
      if (this.#shown.get(position) !== now) shown[due.push([position, naming]) - 1] = now;
    }
    if (due.length === 0) return this.#stale;
    const labels = await inputLabels(this.#blobs, cells, due);
    const stale = new Set(this.#stale);
    for (const [nth, [position]] of due.entries()) {
      const label = labels.get(position);
      if (label && `${label}` !== `${this.#pins.placed.get(position)?.entry.inputs}`) stale.add(position);
      else stale.delete(position);
      this.#shown.set(position, shown[nth] as number);
    }
    this.#stale = stale;
    return stale;
  }
}
