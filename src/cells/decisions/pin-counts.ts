import type { PinCounts } from "../../ledger/jobs/job-setup.ts";
import type { Cells } from "../cells.ts";
import { editsWithoutRow } from "./pins.ts";

/** Of the whole job, with a group counted once. Nothing for a job that has had no decision. */
export function pinCounts(cells: Cells): PinCounts | undefined {
  if (!cells.pins) return undefined;
  const counts = { edited: 0, approved: 0, restored: 0, stale: 0, without_row: editsWithoutRow(cells.pins).length };
  for (const [position, { entry }] of cells.pins.placed) {
    const pin = cells.pinAt(position);
    if (!pin) continue;
    if (entry.value.isEdited) counts.edited++;
    if (pin.kind === "approval") counts.approved++;
    if (pin.kind === "restore") counts.restored++;
    if (pin.stale) counts.stale++;
  }
  return counts;
}
