import type { Change, Sql } from "../ledger.ts";
import type { DecisionRow } from "../tables.ts";

/** A job's decisions after the one with the id `since`, the oldest first. */
export function decisionsSince(db: Sql, jobHash: string, since: number): Promise<DecisionRow[]> {
  return db
    .selectFrom("decisions")
    .selectAll()
    .where("job_hash", "=", jobHash)
    .where("id", ">", since)
    .orderBy("id")
    .execute();
}

export async function hasDecisionSince(db: Sql, jobHash: string, since: number): Promise<boolean> {
  const newer = db.selectFrom("decisions").select("id").where("job_hash", "=", jobHash).where("id", ">", since);
  return (await newer.limit(1).executeTakeFirst()) !== undefined;
}

/** A decision builds on those before it, so the caller has made sure in this change that it saw them all. */
export async function insertDecision(
  { db, revision, nowMs }: Change,
  decision: Omit<DecisionRow, "id" | "at">,
): Promise<void> {
  await db
    .insertInto("decisions")
    .values({ ...decision, id: revision, at: Math.round(nowMs) })
    .execute();
}

/** Those of every job. */
export function allDecisions(db: Sql): Promise<DecisionRow[]> {
  return db.selectFrom("decisions").selectAll().execute();
}
