import { sql } from "kysely";
import { AT_ONCE, type Change, type Sql } from "../ledger.ts";
import type { WebhookRow } from "./service-tables.ts";

/** The jobs that want a webhook and have come to rest since their last. With `name`, only that one is looked at. */
export async function unannouncedJobs(db: Sql, name?: string): Promise<string[]> {
  let jobs = db
    .selectFrom("jobs")
    .select("name")
    .where("state", "not in", ["draft", "running"])
    .where("command", "is", null)
    .whereRef("version", ">", "announced_version");
  if (name !== undefined) jobs = jobs.where("name", "=", name);
  return (await jobs.execute()).map((job) => job.name);
}

const KEPT_MS = 7 * 86_400_000;

export type NewWebhook = Pick<WebhookRow, "id" | "job" | "url" | "token" | "body">;

/** Queues a webhook, and notes that it covers all that has happened to its job so far. */

export async function queueWebhook({ db, nowMs }: Change, webhook: NewWebhook): Promise<void> {
  // Only a job's latest is shown.
  await db
    .deleteFrom("webhooks")
    .where("job", "=", webhook.job)
    .where("next_at", "is", null)
    .where("made_at", "<", nowMs - KEPT_MS)
    .execute();
  await db
    .insertInto("webhooks")
    .values({ ...webhook, made_at: nowMs, state: "pending", attempts: 0, next_at: AT_ONCE, last_error: "" })
    .execute();
  await db
    .updateTable("jobs")
    .set((job) => ({ announced_version: job.ref("version") }))
    .where("name", "=", webhook.job)
    .execute();
}

/** For a change that has raised a job's version from `before`, and left its state alone. That is no new rest. */
export async function skipAnnouncement({ db, revision }: Change, name: string, before: number): Promise<void> {
  await db
    .updateTable("jobs")
    .set({ announced_version: revision })
    .where("name", "=", name)
    .where("announced_version", ">=", before)
    .execute();
}

export async function dueWebhooks(db: Sql, nowMs: number, limit: number): Promise<string[]> {
  const due = await db
    .selectFrom("webhooks")
    .select("id")
    .where("next_at", "<=", nowMs)
    .orderBy("next_at")
    .orderBy("made_at")
    .limit(limit)
    .execute();
  return due.map(({ id }) => id);
}

/** Takes one attempt at a due webhook. If no outcome is saved by `untilMs`, it falls due again. */
export function claimWebhook({ db, nowMs }: Change, id: string, untilMs: number): Promise<WebhookRow | undefined> {
  return db
    .updateTable("webhooks")
    .set((webhook) => ({ next_at: untilMs, attempts: webhook("attempts", "+", 1) }))
    .where("id", "=", id)
    .where("next_at", "<=", nowMs)
    .returningAll()
    .executeTakeFirst();
}

export async function saveAttempt(
  { db }: Change,
  id: string,
  outcome: Pick<WebhookRow, "state" | "next_at" | "last_error">,
): Promise<void> {
  await db.updateTable("webhooks").set(outcome).where("id", "=", id).where("state", "=", "pending").execute();
}

export function latestWebhook(
  db: Sql,
  job: string,
): Promise<Pick<WebhookRow, "state" | "attempts" | "last_error"> | undefined> {
  return db
    .selectFrom("webhooks")
    .select(["state", "attempts", "last_error"])
    .where("job", "=", job)
    .orderBy("made_at", "desc")
    .limit(1)
    .executeTakeFirst();
}

export function webhookTotals(db: Sql): Promise<{ state: string; count: number }[]> {
  return db
    .selectFrom("webhooks")
    .select(["state", sql<number>`cast(count(*) as integer)`.as("count")])
    .groupBy("state")
    .execute();
}
