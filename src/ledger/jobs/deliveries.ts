import { hash } from "node:crypto";
import { fromStoredJson, toStoredJson } from "../../json/stored-json.ts";
import type { Change, Sql } from "../ledger.ts";
import type { AnyJob, Delivery } from "./job-record.ts";
import type { JobProgress } from "./job-setup.ts";

/** By field, what stands for a value. */
export type Digests = Record<string, string>;

/** What one record of a sink has been given. */
export interface Delivered {
  digests: Digests;
  /** Committed before a write leaves, and cleared after its reply. Whoever finds it asks the sink what it holds. */
  unsure?: Digests;
}

/** Whose records, in which sink. */
interface DeliveryKey {
  job: string;
  place: string;
}

function sinkOf({ place }: DeliveryKey): string {
  return hash("sha256", place).slice(0, 16);
}

export async function deliveredTo(db: Sql, key: DeliveryKey, ids: string[]): Promise<Map<string, Delivered>> {
  const ofSink = db
    .selectFrom("deliveries")
    .select(["id", "digests", "unsure"])
    .where("job", "=", key.job)
    .where("sink", "=", sinkOf(key));
  const rows = ids.length > 0 ? await ofSink.where("id", "in", ids).execute() : [];
  const read = (text: string): Digests => fromStoredJson<Digests>(text).value;
  return new Map(
    rows.map(({ id, digests, unsure }) => [id, { digests: read(digests), unsure: unsure ? read(unsure) : undefined }]),
  );
}

export async function saveDelivered({ db }: Change, key: DeliveryKey, records: Map<string, Delivered>): Promise<void> {
  if (records.size === 0) return;
  const [job, sink] = [key.job, sinkOf(key)];
  const rows = [...records].map(([id, { digests, unsure }]) => ({
    job,
    sink,
    id,
    digests: toStoredJson(digests),
    unsure: unsure ? toStoredJson(unsure) : null,
  }));
  await db
    .insertInto("deliveries")
    .values(rows)
    .onConflict((known) =>
      known
        .columns(["job", "sink", "id"])
        .doUpdateSet((row) => ({ digests: row.ref("excluded.digests"), unsure: row.ref("excluded.unsure") })),
    )
    .execute();
}

/** Does nothing if the job has been started again. */
export async function saveDelivery({ db }: Change, name: string, delivery: Delivery): Promise<void> {
  await db
    .updateTable("jobs")
    .set({ delivery: toStoredJson(delivery) })
    .where("name", "=", name)
    .where("started", "=", delivery.started)
    .execute();
}

/** Stands for the results that a run has so far. */
export function resultsStamp({ counts, decided = 0, failedRedos = 0, awaitsDelivery = false }: JobProgress): string {
  return [counts.done, counts.failed, decided, failedRedos, awaitsDelivery].join();
}

/** Of the job's present run. */
export function deliveryOf({ delivery, started }: AnyJob): Delivery {
  return delivery?.started === started ? delivery : { started, written: 0, gone: 0, refused: 0 };
}
