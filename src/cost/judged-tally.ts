import type { Selection } from "../cells/selection.ts";
import { repairRoundsOf } from "../definition/follow-ups.ts";
import type { BatchTally } from "../ledger/batches/batch.ts";
import { measured, measuredBatchIds, type Scope } from "../ledger/batches/totals.ts";
import type { Sql } from "../ledger/ledger.ts";
import type { Route } from "../plan/plan.ts";

/** `measured`, with the answers that are not usable counted as failed. The ledger's tallies hold only what the provider did. */
export async function judgedTally(
  db: Sql,
  selection: Selection,
  definition: string,
  scope: Scope = {},
): Promise<BatchTally> {
  const { states, plan } = selection;
  const tally = await measured(db, definition, scope);
  const lost = plan.routes.flatMap((route, index) =>
    route.definition === definition ? [lostToChecks(selection, index)] : [],
  );
  if (states.rejected.size === 0 && lost.every(({ length }) => length === 0)) return tally;
  const ids = new Set(await measuredBatchIds(db, definition, scope));
  let rejected = [...ids].reduce((sum, id) => sum + (states.rejected.get(id) ?? 0), 0);
  for (const owners of lost) for (const owner of owners) if (ids.has(states.manifest.get(owner))) rejected++;
  return { ...tally, done: tally.done - rejected, failed: tally.failed + rejected };
}

/** A route's requests whose answers fail a check. None if its step has a repair, which expects such answers. */
export function lostToChecks(selection: Selection, route: number): Uint32Array {
  const { routes, layout } = selection.plan;
  const step = layout.job.steps[(routes[route] as Route).step];
  return step && repairRoundsOf(step) > 0 ? new Uint32Array() : selection.failedChecksOf(route);
}
