import { decisionsSince, hasDecisionSince } from "../../ledger/jobs/decisions.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import { jobHashOf } from "../../plan/plan-store.ts";
import { leaderOf } from "../../plan/snapshot/row-identities.ts";
import type { CellView } from "../cell-view.ts";
import type { Pin, Pins, Staleness } from "./pins.ts";
import { StaleInputs } from "./stale-inputs.ts";

/** The pins that lie over one plan's cells. It holds nothing for a job that has no decisions. */
export class PinOverlay {
  pins: Pins | undefined;
  /** Rises whenever a pin, or whether one is stale, may have changed. */
  version = 0;
  #watch: StaleInputs | undefined;
  #staleInputs: Uint8Array | undefined;

  constructor(pins?: Pins) {
    this.pins = pins;
  }

  /** What was last decided about a cell, a lift included. */
  at({ leaders, plan: { comparison, layout } }: CellView, position: number): Pin | undefined {
    if (comparison && layout.steps[position % layout.steps.length]?.name === comparison.step) return undefined;
    return this.pins?.at(leaderOf(leaders, position));
  }

  stalenessAt(cells: CellView, position: number): Staleness | undefined {
    const hasNewInputs = this.#staleInputs?.[leaderOf(cells.leaders, position)];
    return this.at(cells, position)?.stale ?? (hasNewInputs ? "inputs" : undefined);
  }

  hasNews({ db }: Ledger, { plan }: CellView): Promise<boolean> {
    return hasDecisionSince(db, jobHashOf(plan), this.pins?.seen ?? 0);
  }

  /** Takes in the decisions that it lacks. */
  async load({ db, blobs }: Ledger, cells: Pick<CellView, "plan" | "leaders">): Promise<void> {
    const rows = await decisionsSince(db, jobHashOf(cells.plan), this.pins?.seen ?? 0);
    if (rows.length === 0) return;
    this.pins = await (await import("./place-pins.ts")).loadPins(blobs, cells, this.pins, rows);
    [this.#watch, this.#staleInputs] = [undefined, undefined];
    this.version++;
  }

  /** To be awaited whenever a result that a later step reads may have changed. */
  async watchInputs({ blobs }: Ledger, cells: CellView): Promise<void> {
    if (!this.pins) return;
    this.#watch ??= new StaleInputs(blobs, this.pins);
    const stale = await this.#watch.catchUp(cells);
    if (stale !== this.#staleInputs) this.version++;
    this.#staleInputs = stale;
  }
}
