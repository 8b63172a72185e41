import type { PinCounts } from "../../ledger/jobs/job-setup.ts";
import type { Cells } from "../cells.ts";

/** Of the whole job, with a group counted once. Nothing for a job that has had no decision. */
export function pinCounts(cells: Cells): PinCounts | undefined {
  if (!cells.pins) return undefined;
  const counts = { edited: 0, approved: 0, restored: 0, stale: 0, without_row: cells.pins.editsWithoutRow().length };
  for (const position of cells.pins.positions) {
    const pin = cells.pinAt(position);
    if (!pin) continue;
    if (cells.pins.at(position)?.has("isEdited")) counts.edited++;
    if (pin.kind === "approval") counts.approved++;
    if (pin.kind === "restore") counts.restored++;
    if (pin.stale) counts.stale++;
  }
  return counts;
}
