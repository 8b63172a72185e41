import type { Selection } from "../../cells/selection.ts";
import { type Batch, OPEN_STATES } from "../../ledger/batches/batch.ts";
import { findBatch, othersBatches } from "../../ledger/batches/batches.ts";
import { QUEUED_STATES } from "../../ledger/batches/totals.ts";
import type { Sql } from "../../ledger/ledger.ts";
import { State } from "../../plan/requests/request-states.ts";
import { adapterFor } from "../../providers/adapter-for.ts";
import type { Stop } from "./route-gate.ts";

/** The batches of other jobs that a job waits for. */
export interface Awaited {
  /** Open ones that hold some of its requests. */
  holding: Batch[];
  /** Those that take the room, or the one unanswered create, that its next batch needs. */
  blocking: Batch[];
}

export const NONE_AWAITED: Awaited = { holding: [], blocking: [] };

export async function awaitedBatches(
  db: Sql,
  job: string,
  selection: Selection,
  stops: Stop[],
  active: Batch[],
): Promise<Awaited> {
  return {
    holding: await holdingBatches(db, job, selection, active),
    blocking: await blockingBatches(db, job, stops, active),
  };
}

/** A batch that waits for a person and holds the job up. One that only takes room does so when nothing else can make any. */
export function parkedAmong(active: Batch[], { holding, blocking }: Awaited): Batch | undefined {
  const isMoving =
    active.some(({ state, nextAtMs }) => nextAtMs !== undefined && state !== "prepared" && state !== "abandoned") ||
    blocking.some(({ nextAtMs }) => nextAtMs !== undefined);
  return [...active, ...holding, ...(isMoving ? [] : blocking)].find(
    (batch) => batch.nextAtMs === undefined && OPEN_STATES.includes(batch.state),
  );
}

async function holdingBatches(db: Sql, job: string, selection: Selection, active: Batch[]): Promise<Batch[]> {
  const own = new Set(active.map(({ id }) => id));
  const others = [...selection.states.open.keys()].filter((id) => !own.has(id));
  const holding = others.length > 0 ? holdingManifests(selection) : undefined;
  const batches = await Promise.all(others.filter((id) => holding?.has(id)).map((id) => findBatch(db, id)));
  return batches.flatMap((batch) => (batch && batch.job !== job ? batch : []));
}

async function blockingBatches(db: Sql, job: string, stops: Stop[], active: Batch[]): Promise<Batch[]> {
  const full = new Set(stops.flatMap((stop) => (stop.kind === "wait" ? (stop.sharedQueue ?? []) : [])));
  const turnTaking = active.filter(
    ({ state, spec }) => state === "prepared" && adapterFor(spec.lane.provider).limits(spec.lane).maxUnresolvedCreates,
  );
  const blocking: Batch[] = [];
  for (const queue of new Set([...full, ...turnTaking.map((batch) => batch.queue)])) {
    blocking.push(...(await othersBatches(db, job, queue, full.has(queue) ? QUEUED_STATES : ["submitting"])));
  }
  return blocking;
}

export function holdingManifests(
  selection: Selection,
  routes: Iterable<number> = selection.plan.routes.keys(),
): Set<number> {
  const ids = new Set<number>();
  for (const route of routes) {
    for (const owner of selection.requestsIn(route, State.open)) ids.add(selection.states.manifest.get(owner));
  }
  return ids;
}
