import { removeBatches } from "../batches/charges.ts";
import type { Change, Sql } from "../ledger.ts";
import { jobHash } from "./job-lock.ts";

const IDS_AT_ONCE = 500;

/** Removes a job, and every manifest that then belongs to no job, unless `isShared` says that one reads it. */
export async function removeJob(change: Change, name: string, isShared: (manifest: number) => boolean): Promise<void> {
  const { db } = change;
  await removeBatches(change, name);
  const orphans = await db
    .selectFrom("manifests")
    .select("id")
    .where("id", "not in", db.selectFrom("batches").select("id"))
    .execute();
  const ids = orphans.map(({ id }) => id).filter((id) => !isShared(id));
  for (let from = 0; from < ids.length; from += IDS_AT_ONCE) {
    await db
      .deleteFrom("manifests")
      .where("id", "in", ids.slice(from, from + IDS_AT_ONCE))
      .execute();
  }
  await removeRecord(change, name);
}

/** Enough for a job that has never been started. */
export async function removeRecord({ db }: Change, name: string): Promise<void> {
  for (const table of ["events", "deliveries", "chunks", "webhooks", "idempotency_keys"] as const) {
    await db.deleteFrom(table).where("job", "=", name).execute();
  }
  await db.deleteFrom("decisions").where("job_hash", "=", jobHash(name)).execute();
  await db.deleteFrom("jobs").where("name", "=", name).execute();
}

/** Every blob of answers that a manifest points to, with its number of slots. */
export async function storedAnswers(db: Sql): Promise<{ answers: string; requests: number }[]> {
  const manifests = await db.selectFrom("manifests").select(["answers", "requests"]).execute();
  return manifests.flatMap(({ answers, requests }) => (answers === null ? [] : { answers, requests }));
}
