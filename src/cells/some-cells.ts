import type { Ledger } from "../ledger/ledger.ts";
import { cellCount, type Plan } from "../plan/plan.ts";
import { loadLeaders } from "../plan/plan-store.ts";
import { Field, SKIPPED } from "../plan/requests/request-table.ts";
import { leaderOf } from "../plan/snapshot/row-identities.ts";
import { Cells } from "./cells.ts";
import { PinOverlay } from "./decisions/pin-overlay.ts";

/**
 * The cells of one row, and of the rows that its groups are asked from. All others are made skipped in `plan`, which
 * must be the caller's own, so that their answers are not read, judged or checked.
 */
export async function cellsOfRow(ledger: Ledger, plan: Plan, index: number): Promise<Cells> {
  const leaders = await loadLeaders(ledger.blobs, plan);
  const width = plan.layout.steps.length;
  const rows = new Set([index]);
  for (const row of rows)
    for (let step = 0; step < width; step++) rows.add(Math.floor(leaderOf(leaders, row * width + step) / width));
  // Pins find their rows among all the plan's.
  const overlay = new PinOverlay();
  await overlay.load(ledger, { plan, leaders });
  const pins = overlay.pins?.filter((position) => rows.has(Math.floor(position / width)));
  const count = cellCount(plan);
  for (let request = 0; request < plan.requests.length; request++) {
    const position = plan.chains.placeOf(request) % count;
    if (!rows.has(Math.floor(position / width))) plan.requests.set(request, Field.route, SKIPPED);
  }
  return Cells.of(plan, ledger, { leaders, pins });
}
