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

/** Does nothing, and returns false, if the job has had a decision since `seen`, on which this one was made. */
export async function insertDecision(
  { db, revision, nowMs }: Change,
  decision: Omit<DecisionRow, "id" | "at">,
  seen: number,
): Promise<boolean> {
  if ((await decisionsSince(db, decision.job_hash, seen)).length > 0) return false;
  await db
    .insertInto("decisions")
    .values({ ...decision, id: revision, at: Math.round(nowMs) })
    .execute();
  return true;
}

/** Those of every job. */
export function allDecisions(db: Sql): Promise<DecisionRow[]> {
  return db.selectFrom("decisions").selectAll().execute();
}
