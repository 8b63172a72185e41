import { type Change, nextRevision, type Sql } from "../ledger.ts";

/** Something out of the ordinary that a job met and dealt with. */
interface JobEvent {
  id: number;
  at: number;
  code: string;
  message: string;
  /** A reply that could not be read, kept for whoever has to make sense of it. */
  detail: string;
}

const EVENTS_KEPT = 200;

export async function recordEvent(
  { db, nowMs }: Change,
  job: string,
  code: string,
  message: string,
  detail = "",
): Promise<void> {
  // PostgreSQL's text holds no NUL.
  const texts = { message: message.replaceAll("\0", ""), detail: detail.replaceAll("\0", "") };
  await db
    .insertInto("events")
    .values({ id: await nextRevision(db), job, at: nowMs, code, ...texts })
    .execute();
}

/** A job that runs every hour would else gather these for ever. */
export async function forgetOldEvents({ db }: Change, job: string): Promise<void> {
  const oldest = db
    .selectFrom("events")
    .select("id")
    .where("job", "=", job)
    .orderBy("id", "desc")
    .limit(1)
    .offset(EVENTS_KEPT);
  await db.deleteFrom("events").where("job", "=", job).where("id", "<=", oldest).execute();
}

/** The latest `limit`, oldest first. */
export async function recentEvents(db: Sql, job: string, limit: number): Promise<JobEvent[]> {
  const events = await db
    .selectFrom("events")
    .select(["id", "at", "code", "message", "detail"])
    .where("job", "=", job)
    .orderBy("id", "desc")
    .limit(limit)
    .execute();
  return events.reverse();
}
