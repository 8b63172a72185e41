// The journal of a live batch: the result lines that have come, until the batch settles and they are in its blob.
import { asBuffer } from "../../threads/buffer-pool.ts";
import type { Change, Sql } from "../ledger.ts";
import type { Batch } from "./batch.ts";

const PAGE_ROWS = 16;

/** In the change that has just moved the batch, whose version so numbers the entry. */
export async function journalReplies({ db }: Change, { id, version }: Batch, lines: Buffer): Promise<void> {
  await db.insertInto("replies").values({ batch_id: id, nth: version, lines }).execute();
}

export async function* journalledReplies(db: Sql, id: number): AsyncGenerator<Buffer> {
  const ofBatch = db
    .selectFrom("replies")
    .select(["nth", "lines"])
    .where("batch_id", "=", id)
    .orderBy("nth")
    .limit(PAGE_ROWS);
  for (let after = -1; ; ) {
    const rows = await ofBatch.where("nth", ">", after).execute();
    for (const { nth, lines } of rows) {
      after = nth;
      yield asBuffer(lines);
    }
    if (rows.length < PAGE_ROWS) return;
  }
}

export async function removeReplies({ db }: Change, id: number): Promise<void> {
  await db.deleteFrom("replies").where("batch_id", "=", id).execute();
}
