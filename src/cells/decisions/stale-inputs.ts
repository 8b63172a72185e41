import type { Blobs } from "../../blobs/blobs.ts";
import { groupBy } from "../../memory/group-by.ts";
import { StepGraph } from "../../plan/pipeline/step-graph.ts";
import { cellCount } from "../../plan/plan.ts";
import type { CellView } from "../cell-view.ts";
import { inputsShown, readInputs, valuesLabel } from "../pipeline/step-inputs.ts";
import type { Naming } from "./decision-store.ts";
import type { Pin, Pins } from "./pins.ts";

/** The label of the results that each cell reads under the naming of its pin. A cell has none while they are not all in. */
export async function inputLabels(
  blobs: Blobs,
  cells: CellView,
  pins: Pins,
  wanted: number[],
): Promise<Map<number, readonly number[]>> {
  const graph = StepGraph.of(cells.plan.layout);
  const width = cells.plan.layout.steps.length;
  const lists = new Map<string, { reads: string[]; positions: number[] }>();
  const byNaming = groupBy(wanted, (position) => (pins.at(position) as Pin).naming);
  for (const [{ reads }, all] of byNaming) {
    if (reads.length === 0 || reads.some((column) => graph.stepOf(column) < 0)) continue;
    const inputs = graph.stepsOf(reads);
    // A naming is of one step.
    const step = (all[0] as number) % width;
    const isIn = (position: number): boolean =>
      inputs.every((input) => ["done", "skipped"].includes(cells.resolve(position - step + input).status));
    const key = [step, ...reads].join("\0");
    lists.set(key, { reads, positions: [...(lists.get(key)?.positions ?? []), ...all.filter(isIn)] });
  }
  const labels = new Map<number, readonly number[]>();
  for (const { reads, positions } of lists.values()) {
    positions.sort((a, b) => a - b);
    for await (const rows of readInputs(blobs, cells, positions, reads))
      for (const row of rows) labels.set(row.position, valuesLabel(row, reads));
  }
  return labels;
}

/** Labels are held for this many cells at a time. */
const SLICE_CELLS = 20_000;

/** Finds the pinned cells of later steps whose inputs now hold other results than when they were pinned. */
export class StaleInputs {
  readonly #blobs: Blobs;
  readonly #pins: Pins;
  /** For each of the pins' positions, what its inputs showed when they were last looked at. */
  #shown: Int32Array | undefined;
  #stale: Uint8Array | undefined;

  constructor(blobs: Blobs, pins: Pins) {
    this.#blobs = blobs;
    this.#pins = pins;
  }

  /** By position, 1 for such a cell. Gives the same array for as long as no input changes. */
  async catchUp(cells: CellView): Promise<Uint8Array | undefined> {
    const graph = StepGraph.of(cells.plan.layout);
    const width = cells.plan.layout.steps.length;
    const pins = this.#pins;
    const inputsOf = new Map<Naming, number[]>();
    const due: number[] = [];
    const shown = new Int32Array(pins.positions).map((position, nth) => {
      const pin = pins.at(position) as Pin;
      if (!pin.has("hasInputs") || pin.kind === "lift") return 0;
      const inputs = inputsOf.get(pin.naming) ?? graph.stepsOf(pin.naming.reads);
      inputsOf.set(pin.naming, inputs);
      const now = inputsShown(cells, Math.floor(position / width), inputs);
      if (this.#shown?.[nth] !== now) due.push(position);
      return now;
    });
    if (due.length === 0) return this.#stale;
    const stale = this.#stale?.slice() ?? new Uint8Array(cellCount(cells.plan));
    for (let from = 0; from < due.length; from += SLICE_CELLS) {
      const positions = due.slice(from, from + SLICE_CELLS);
      const labels = await inputLabels(this.#blobs, cells, pins, positions);
      for (const position of positions) {
        const [now, then] = [labels.get(position), pins.at(position)?.inputs];
        stale[position] = Number(now !== undefined && (now[0] !== then?.[0] || now[1] !== then?.[1]));
      }
    }
    [this.#shown, this.#stale] = [shown, stale];
    return stale;
  }
}
