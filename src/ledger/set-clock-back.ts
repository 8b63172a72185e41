import type { Kysely } from "kysely";
import { fromStoredJson, toStoredJson } from "../json/stored-json.ts";
import type { BatchNotes } from "./batches/batch.ts";
import type { Tables } from "./tables.ts";

/** How long ago the fast clock wrote is not known. A lookup that starts too early only lists more, and one that starts too late misses its batch. */
const SENT_BEFORE_MS = 12 * 3_600_000;

/** An earlier write had a clock that said `fastMs`. What it began would wait until that date, so every wait ends now. */
export async function setClockBack(db: Kysely<Tables>, fastMs: number, nowMs: number): Promise<void> {
  await db.updateTable("ledger").set({ clock_at: nowMs }).execute();
  const waiting = db.selectFrom("batches").select(["id", "notes"]).where("next_at", ">", nowMs);
  for (const { id, notes } of await waiting.execute()) {
    const { value } = fromStoredJson<BatchNotes>(notes);
    for (const since of ["absentSinceMs", "phaseSinceMs"] as const)
      if ((value[since] ?? 0) > nowMs) value[since] = nowMs;
    for (const run of [value.trouble, value.shortLooks]) if (run && run.sinceMs > nowMs) run.sinceMs = nowMs;
    await db
      .updateTable("batches")
      .set({ notes: toStoredJson(value) })
      .where("id", "=", id)
      .execute();
  }
  for (const table of ["jobs", "batches", "webhooks"] as const)
    await db.updateTable(table).set({ next_at: nowMs }).where("next_at", ">", nowMs).execute();
  await db
    .updateTable("batches")
    .set((batch) => ({ submitted_at: batch("submitted_at", "-", fastMs - nowMs + SENT_BEFORE_MS) }))
    .where("submitted_at", ">", nowMs)
    .execute();
  for (const { key, limits } of await db.selectFrom("queues").selectAll().execute()) {
    const unblocked = toStoredJson({ ...fromStoredJson<object>(limits).value, blockedUntilMs: undefined });
    await db.updateTable("queues").set({ limits: unblocked }).where("key", "=", key).execute();
  }
  for (const { definition, setback } of await db.selectFrom("setbacks").selectAll().execute()) {
    const { value } = fromStoredJson<{ untilMs: number }>(setback);
    const ended = toStoredJson({ ...value, untilMs: Math.min(value.untilMs, nowMs) });
    await db.updateTable("setbacks").set({ setback: ended }).where("definition", "=", definition).execute();
  }
}
