import { fromStoredJson, toStoredJson } from "../../json/stored-json.ts";
import type { Change, Sql } from "../ledger.ts";

/** What refusals have taught us about one of a provider's queues. Loads are in the unit that the queue counts. */
export interface QueueLimits {
  /** The load to stay under. */
  limit?: number;
  /** The limit that the provider named. */
  stated?: number;
  /** `limit` is a guess from below, to be doubled each time that it holds. */
  guessing?: boolean;
  /** The highest load that was admitted. */
  admitted?: number;
  /** Refusals since the limit was last forgotten. Each puts the next test of a higher one further off. */
  refusals?: number;
  probeAtMs?: number;
  maxBytes?: number;
  /** When all of the above is forgotten, since tiers and neighbours change. */
  expiresAtMs?: number;
  blockedUntilMs?: number;
  /** Rises with each round that achieves nothing, and falls to zero with any result. */
  strikes?: number;
  /** The revision of the latest strike. Batches packed before it belong to the same round. */
  struckAt?: number;
  /** These three are for a model's live calls, which have a queue of their own. */
  pace?: LivePace;
  /** Why the last round achieved nothing. */
  refusedWith?: string;
  /** The revision at which calls that no one had asked for were last refused outright. */
  refusedAt?: number;
}

/** What the latest live calls showed. */
export interface LivePace {
  callMs: number;
  callsPerMs: number;
  /** Whether 429s held that rate down. */
  wasLimited: boolean;
  /** By name, how fast each limit that the provider stated refills. */
  refillsPerMs: Record<string, number>;
}

export async function readQueueLimits(db: Sql, key: string): Promise<QueueLimits> {
  const row = await db.selectFrom("queues").select("limits").where("key", "=", key).executeTakeFirst();
  return row ? fromStoredJson<QueueLimits>(row.limits).value : {};
}

export async function updateQueueLimits(
  { db }: Change,
  key: string,
  update: (limits: QueueLimits) => QueueLimits,
): Promise<QueueLimits> {
  const updated = update(await readQueueLimits(db, key));
  const limits = toStoredJson(updated);
  await db
    .insertInto("queues")
    .values({ key, limits })
    .onConflict((queue) => queue.column("key").doUpdateSet({ limits }))
    .execute();
  return updated;
}
