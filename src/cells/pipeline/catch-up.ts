import type { Ledger } from "../../ledger/ledger.ts";
import { cellCount, type Plan } from "../../plan/plan.ts";
import { MADE_WORDS, RequestChains } from "../../plan/requests/request-chains.ts";
import { RequestTable } from "../../plan/requests/request-table.ts";
import type { Segment } from "../../plan/segments/segment.ts";
import { Cells } from "../cells.ts";

import { Selection } from "../selection.ts";
import { Gate } from "./gates.ts";
import { planAllReady } from "./plan-ready.ts";

/**
 * A crash between a collection and its segment leaves cells pending whose inputs may have come back the same. This is
 * the selection as it is once their requests are made, over a copy of the plan. It is the same one if there are none.
 * New bodies go to `blobs`.
 */
export async function caughtUp(
  name: string,
  ledger: Ledger,
  selection: Selection,
  blobs = ledger.blobs,
): Promise<Selection> {
  const { cells, plan } = selection;
  if (!hasUndecided(cells)) return selection;
  const chains = new RequestChains(cellCount(plan));
  chains.append(plan.chains.positions, plan.chains.madeFrom);
  const copy = { ...plan, ...tablesBeyond(plan), chains };
  const copied = await Cells.of(copy, ledger, { leaders: cells.leaders, pins: cells.pins ?? "none" });
  await planAllReady(name, { ...ledger, blobs }, copied);
  return new Selection(copied, selection.scope);
}

/** All that a copy of a plan has gained. */
export function gainedSegment(copy: Plan, original: Plan): Segment {
  const { length } = original.chains.positions;
  const [positions, madeFrom] = [copy.chains.positions.slice(length), copy.chains.madeFrom.slice(length * MADE_WORDS)];
  return { ...tablesBeyond(copy, original), positions, madeFrom };
}

function hasUndecided(cells: Cells): boolean {
  const { gates, plan } = cells;
  const isUndecided = (position: number): boolean => gates?.at(position) === Gate.ready && !cells.isPinned(position);
  // A cell whose pin was lifted may rest on a verdict that was bought under an earlier plan.
  const isLifted = (position: number): boolean =>
    cells.pins?.at(position)?.kind === "lift" && cells.standingAt(position) !== undefined && cells.isReady(position);
  return (
    gates !== undefined && (plan.chains.positions.some(isUndecided) || cells.pins?.positions.some(isLifted) === true)
  );
}

/** Copies of a plan's tables, less what `known` has of them. */
function tablesBeyond(plan: Plan, known?: Plan): Pick<Plan, "requests" | "routes" | "parts" | "schemas" | "reasons"> {
  const requests = new RequestTable();
  for (let request = known?.requests.length ?? 0; request < plan.requests.length; request++)
    requests.append(plan.requests.records(request, 1));
  return {
    requests,
    routes: plan.routes.slice(known?.routes.length),
    parts: plan.parts.slice(known?.parts.length),
    schemas: plan.schemas.slice(known?.schemas.length),
    reasons: plan.reasons.slice(known?.reasons.length),
  };
}
