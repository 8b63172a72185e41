import { type RawBuilder, sql } from "kysely";
import { payerOf } from "../jobs/side-jobs.ts";
import type { Sql } from "../ledger.ts";
import type { BatchRow } from "../tables.ts";
import { type BatchState, type BatchTally, NO_TALLY, OPEN_STATES } from "./batch.ts";

function sum(column: keyof BatchRow): RawBuilder<number> {
  return sql<number>`cast(coalesce(sum(${sql.ref(column)}), 0) as double precision)`;
}

const COUNT = sql<number>`cast(count(*) as integer)`;

interface JobTotals {
  spentMicroUsd: number;
  reservedMicroUsd: number;
  /** Billed requests whose model has no known price, and so are not in `spentMicroUsd`. */
  unpriced: number;
  /** Those of Batch alone. */
  batches: Partial<Record<BatchState, number>>;
}

/** A job's money includes that of its comparisons. A side job's is that of the comparisons alone. */
export async function jobTotals(db: Sql, job: string): Promise<JobTotals> {
  const states = await db
    .selectFrom("batches")
    .select(["job", "state", "live", COUNT.as("count"), sum("unpriced").as("unpriced")])
    .select([sum("cost_micro_usd").as("cost"), sum("reserved_micro_usd").as("reserved")])
    .where((batch) => batch.or([batch("job", "=", job), batch("compared_for", "=", payerOf(job))]))
    .groupBy(["job", "state", "live"])
    .execute();
  const totals: JobTotals = { spentMicroUsd: 0, reservedMicroUsd: 0, unpriced: 0, batches: {} };
  for (const { job: sender, state, live, count, cost, reserved, unpriced } of states) {
    if (sender === job && !live) totals.batches[state] = count;
    totals.spentMicroUsd += cost;
    totals.unpriced += unpriced;
    if (OPEN_STATES.includes(state)) totals.reservedMicroUsd += reserved;
  }
  return totals;
}

/** What a job's batches cost that were sent before a time, its comparisons' too. */
export async function spentBefore(db: Sql, job: string, ms: number): Promise<number> {
  const ofJob = db
    .selectFrom("batches")
    .where((batch) => batch.or([batch("job", "=", job), batch("compared_for", "=", payerOf(job))]));
  return (await ofJob.where("submitted_at", "<", ms).select(sum("cost_micro_usd").as("cost")).executeTakeFirstOrThrow())
    .cost;
}

export interface QueueTotals {
  batches: number;
  load: number;
}

/** A provider frees a batch's room when it ends, not when we collect it. */
export const QUEUED_STATES: BatchState[] = ["planned", "prepared", "submitting", "accepted"];

/** Over all jobs. Live calls are not in the provider's queue. */
export function queueTotals(db: Sql, queue: string, states: BatchState[] = QUEUED_STATES): Promise<QueueTotals> {
  return db
    .selectFrom("batches")
    .select([COUNT.as("batches"), sum("queue_load").as("load")])
    .where("queue", "=", queue)
    .where("state", "in", states)
    .where("live", "=", 0)
    .executeTakeFirstOrThrow();
}

export async function createsSince(db: Sql, provider: string, sinceMs: number): Promise<number> {
  const { count } = await db
    .selectFrom("batches")
    .select(COUNT.as("count"))
    .where("provider", "=", provider)
    .where("submitted_at", ">", sinceMs)
    .where("live", "=", 0)
    .executeTakeFirstOrThrow();
  return count;
}

export interface Scope {
  afterId?: number;
  pilot?: true;
}

/** Fewer answers than this do not show what the rest will cost. */
export const ENOUGH_MEASURED = 20;

export interface Measured extends BatchTally {
  /** The highest mean of any one batch: for an item, and the other two for a request. Input is that beyond our estimate. */
  peakOutputTokens: number;
  peakAddedTokens: number;
  peakFeesMicroUsd: number;
}

export const NOT_MEASURED: Measured = { ...NO_TALLY, peakOutputTokens: 0, peakAddedTokens: 0, peakFeesMicroUsd: 0 };

/** A small batch is taken to be of `ENOUGH_MEASURED`, so that one odd request does not set the mark for all. */
function peak(total: RawBuilder<number>, count: "billed" | "billed_items"): RawBuilder<number> {
  const [column, least] = [sql.ref(count), sql.lit(ENOUGH_MEASURED)];
  const size = sql`case when ${column} > ${least} then ${column} else ${least} end`;
  const mean = sql`1.0 * (${total}) / ${size}`;
  return sql<number>`cast(coalesce(max(${mean}), 0) as double precision)`;
}

/** What the settled batches of a definition did, over the whole ledger or within `scope`. */
export function measured(db: Sql, definition: string, scope: Scope = {}): Promise<Measured> {
  return batchesIn(db, definition, scope)
    .select([
      sum("cost_micro_usd").as("costMicroUsd"),
      sum("done").as("done"),
      sum("failed").as("failed"),
      sum("again").as("again"),
      sum("billed").as("billed"),
      sum("unpriced").as("unpriced"),
      sum("billed_items").as("billedItems"),
      sum("estimated_tokens").as("estimatedTokens"),
      sum("input_tokens").as("inputTokens"),
      sum("output_tokens").as("outputTokens"),
      sum("result_bytes").as("resultBytes"),
      sum("fees_micro_usd").as("feesMicroUsd"),
      sum("cached_tokens").as("cachedTokens"),
      sum("cache_write_tokens").as("cacheWriteTokens"),
      peak(sql`output_tokens`, "billed_items").as("peakOutputTokens"),
      peak(sql`input_tokens - estimated_tokens`, "billed").as("peakAddedTokens"),
      peak(sql`fees_micro_usd`, "billed").as("peakFeesMicroUsd"),
    ])
    .executeTakeFirstOrThrow();
}

/** How the cache served a definition's latest batches that used it, newest first. A pilot finds it cold, and is left out. */
export function latestCacheUse(
  db: Sql,
  definition: string,
  { live, sinceMs }: { live: boolean; sinceMs: number },
): Promise<Pick<BatchTally, "billed" | "cachedTokens" | "cacheWriteTokens">[]> {
  return batchesIn(db, definition, {})
    .select(["billed", "cached_tokens as cachedTokens", "cache_write_tokens as cacheWriteTokens"])
    .where("pilot", "=", 0)
    .where("live", "=", Number(live))
    .where("submitted_at", ">", sinceMs)
    .where((batch) => batch("cached_tokens", ">", 0).or("cache_write_tokens", ">", 0))
    .orderBy("id", "desc")
    .limit(20)
    .execute();
}

/** The definition of the job's latest billed batch that has this `settingsDigest`. */
export async function lastDefinitionWith(db: Sql, job: string, settingsDigest: string): Promise<string | undefined> {
  const billed = db.selectFrom("batches").select("definition").where("job", "=", job).where("billed", ">", 0);
  const alike = billed.where("spec", "like", `%"settingsDigest":"${settingsDigest}"%`);
  return (await alike.orderBy("id", "desc").limit(1).executeTakeFirst())?.definition;
}

export async function measuredBatchIds(db: Sql, definition: string, scope: Scope): Promise<number[]> {
  return (await batchesIn(db, definition, scope).select("id").execute()).map(({ id }) => id);
}

function batchesIn(db: Sql, definition: string, scope: Scope) {
  let batches = db.selectFrom("batches").where("definition", "=", definition).where("twin", "=", 0);
  if (scope.afterId !== undefined) batches = batches.where("id", ">", scope.afterId);
  if (scope.pilot) batches = batches.where("pilot", "=", 1);

  return batches;
}

/** The batches of other jobs that brought answers. */
export async function othersAnsweredBatches(db: Sql, job: string): Promise<{ id: number; job: string }[]> {
  const answered = db.selectFrom("batches").select(["id", "job"]).where("done", ">", 0);
  return answered.where("job", "!=", job).where("compared_for", "is", null).execute();
}
