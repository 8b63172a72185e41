import { fromStoredJson, toStoredJson } from "../../json/stored-json.ts";
import { isSideJob, payerOf } from "../jobs/side-jobs.ts";
import { AT_ONCE, type Change, type Sql } from "../ledger.ts";
import type { BatchRow } from "../tables.ts";
import {
  type Batch,
  type BatchNotes,
  type BatchSpec,
  type BatchState,
  type BatchTally,
  NO_TALLY,
  OPEN_STATES,
} from "./batch.ts";

export async function findBatch(db: Sql, id: number): Promise<Batch | undefined> {
  const row = await db.selectFrom("batches").selectAll().where("id", "=", id).executeTakeFirst();
  return row && batchOf(row);
}

/** The batches that are open, watched, or still have files to remove. Oldest first. */
export async function activeBatches(db: Sql, job: string): Promise<Batch[]> {
  const ofJob = db.selectFrom("batches").selectAll().where("job", "=", job);
  const rows = await ofJob
    .where("state", "in", [...OPEN_STATES, "abandoned"])
    .unionAll(ofJob.where("next_at", ">=", AT_ONCE).where("state", "in", ["collected", "released"]))
    .orderBy("id")
    .execute();
  return rows.map(batchOf);
}

/** Other jobs' batches in a queue. */
export async function othersBatches(db: Sql, job: string, queue: string, states: BatchState[]): Promise<Batch[]> {
  const inQueue = db.selectFrom("batches").selectAll().where("queue", "=", queue).where("state", "in", states);
  return (await inQueue.where("job", "!=", job).where("live", "=", 0).execute()).map(batchOf);
}

/** Newest first. */
export async function recentBatches(db: Sql, job: string, limit: number): Promise<Batch[]> {
  const rows = await db
    .selectFrom("batches")
    .selectAll()
    .where("job", "=", job)
    .orderBy("id", "desc")
    .limit(limit)
    .execute();
  return rows.map(batchOf);
}

export async function remoteIdsOf(db: Sql, ids: number[]): Promise<Map<number, string | null>> {
  const rows =
    ids.length > 0 ? await db.selectFrom("batches").select(["id", "remote_id"]).where("id", "in", ids).execute() : [];
  return new Map(rows.map(({ id, remote_id }) => [id, remote_id]));
}

export async function isKnownRemote(db: Sql, remoteId: string): Promise<boolean> {
  return (
    (await db.selectFrom("batches").select("id").where("remote_id", "=", remoteId).executeTakeFirst()) !== undefined
  );
}

type NewBatch = Omit<Batch, "stateSinceMs" | "version" | "nextAtMs" | "costMicroUsd" | "done" | "failed">;

export async function insertBatch({ db, nowMs }: Change, batch: NewBatch): Promise<void> {
  await db
    .insertInto("batches")
    .values({
      id: batch.id,
      job: batch.job,
      compared_for: isSideJob(batch.job) ? payerOf(batch.job) : null,
      token: batch.token,
      provider: batch.spec.lane.provider,
      queue: batch.queue,
      definition: batch.definition,
      spec: toStoredJson(batch.spec),
      live: Number(batch.live),
      pilot: Number(batch.pilot),
      twin: Number(batch.twin),
      cancelling: Number(batch.cancelling),
      state: batch.state,
      state_since: nowMs,
      version: 0,
      next_at: AT_ONCE,
      remote_id: batch.remoteId ?? null,
      submitted_at: batch.submittedAtMs ?? null,
      notes: toStoredJson(batch.notes),
      requests: batch.requests,
      queue_load: batch.queueLoad,
      reserved_micro_usd: batch.reservedMicroUsd,
      ...tallyColumns(NO_TALLY),
    })
    .execute();
}

type BatchMove = Pick<Batch, "nextAtMs"> &
  Partial<Pick<Batch, "state" | "remoteId" | "submittedAtMs" | "notes">> & { tally?: BatchTally };

/** A compare-and-set: returns the batch as moved, or nothing if it changed since it was read. `notes` are merged. */
export async function moveBatch({ db, nowMs }: Change, batch: Batch, move: BatchMove): Promise<Batch | undefined> {
  const state = move.state ?? batch.state;
  const row = await db
    .updateTable("batches")
    .set({
      state,
      state_since: state === batch.state ? batch.stateSinceMs : nowMs,
      version: batch.version + 1,
      next_at: move.nextAtMs === undefined ? null : Math.ceil(move.nextAtMs),
      remote_id: move.remoteId,
      submitted_at: move.submittedAtMs,
      notes: toStoredJson({ ...batch.notes, ...move.notes }),
      ...(move.tally && tallyColumns(move.tally)),
    })
    .where("id", "=", batch.id)
    .where("version", "=", batch.version)
    .returningAll()
    .executeTakeFirst();
  return row && batchOf(row);
}

/** Marks batches to be stopped. One that is being sent is left undisturbed, and sees the mark at its next task. */
export async function markCancelling({ db }: Change, ids: number[]): Promise<void> {
  if (ids.length === 0) return;
  await db.updateTable("batches").set({ cancelling: 1 }).where("id", "in", ids).execute();
  await db
    .updateTable("batches")
    .set((batch) => ({ next_at: AT_ONCE, version: batch("version", "+", 1) }))
    .where("id", "in", ids)
    .where("state", "in", ["planned", "prepared", "accepted"])
    .execute();
}

/** Makes the parked batches of a job due, and those in `states` too. */
export async function wakeBatches({ db }: Change, job: string, states: BatchState[]): Promise<void> {
  await db
    .updateTable("batches")
    .set({ next_at: AT_ONCE })
    .where("job", "=", job)
    .where("state", "in", [...OPEN_STATES, "abandoned"])
    .where((batch) => batch.or([batch("next_at", "is", null), batch("state", "in", states)]))
    .execute();
}

function tallyColumns(tally: BatchTally) {
  return {
    cost_micro_usd: tally.costMicroUsd,
    done: tally.done,
    failed: tally.failed,
    again: tally.again,
    billed: tally.billed,
    unpriced: tally.unpriced,
    billed_items: tally.billedItems,
    estimated_tokens: tally.estimatedTokens,
    input_tokens: tally.inputTokens,
    output_tokens: tally.outputTokens,
    result_bytes: tally.resultBytes,
    fees_micro_usd: tally.feesMicroUsd,
    cached_tokens: tally.cachedTokens,
    cache_write_tokens: tally.cacheWriteTokens,
  } satisfies Partial<BatchRow>;
}

function batchOf(row: BatchRow): Batch {
  return {
    id: row.id,
    job: row.job,
    token: row.token,
    queue: row.queue,
    definition: row.definition,
    spec: fromStoredJson<BatchSpec>(row.spec).value,
    live: row.live === 1,
    pilot: row.pilot === 1,
    twin: row.twin === 1,
    cancelling: row.cancelling === 1,
    state: row.state,
    stateSinceMs: row.state_since,
    version: row.version,
    nextAtMs: row.next_at ?? undefined,
    remoteId: row.remote_id ?? undefined,
    submittedAtMs: row.submitted_at ?? undefined,
    notes: fromStoredJson<BatchNotes>(row.notes).value,
    requests: row.requests,
    queueLoad: row.queue_load,
    reservedMicroUsd: row.reserved_micro_usd,
    costMicroUsd: row.cost_micro_usd,
    done: row.done,
    failed: row.failed,
  };
}
