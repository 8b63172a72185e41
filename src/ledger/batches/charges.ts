import { fromStoredJson, toStoredJson } from "../../json/stored-json.ts";
import { payerOf } from "../jobs/side-jobs.ts";
import type { Change, Sql } from "../ledger.ts";
import type { ChargeRow } from "../tables.ts";
import type { BatchSpec } from "./batch.ts";

/** What one batch was billed. It outlives its job, so that work can be invoiced after it is cleaned away. */
export interface Charge extends Pick<BatchSpec, "step" | "lane" | "price"> {
  id: number;
  job: string;
  live: boolean;
  /** When it was sent. */
  atMs: number;
  requests: number;
  unpriced: number;
  inputTokens: number;
  outputTokens: number;
  costMicroUsd: number;
  feesMicroUsd: number;
}

const COLUMNS = [
  ...(["id", "job", "spec", "live", "submitted_at", "state_since", "done", "billed", "unpriced"] as const),
  ...(["input_tokens", "output_tokens", "cost_micro_usd", "fees_micro_usd"] as const),
];
/** In format 1 each live call was a batch, so there may be a million. */
const PAGE_ROWS = 1000;

/** Every batch that cost something or brought an answer, of removed jobs too. */
export async function* allCharges(db: Sql): AsyncGenerator<Charge> {
  for (let afterId = -1; ; ) {
    const pageOf = (table: "batches" | "removed_batches") =>
      db.selectFrom(table).select(COLUMNS).where("id", ">", afterId).orderBy("id").limit(PAGE_ROWS);
    // One statement, so that a job which is removed meanwhile is counted once.
    const rows = await db
      .selectFrom(pageOf("batches").as("kept"))
      .selectAll()
      .unionAll(db.selectFrom(pageOf("removed_batches").as("removed")).selectAll())
      .orderBy("id")
      .limit(PAGE_ROWS)
      .execute();
    if (rows.length === 0) return;
    yield* rows.filter(isCharged).map(chargeOf);
    afterId = (rows.at(-1) as ChargeRow).id;
  }
}

export async function chargesOf(db: Sql, ids: number[]): Promise<Map<number, Charge>> {
  if (ids.length === 0) return new Map();
  const among = (table: "batches" | "removed_batches") => db.selectFrom(table).select(COLUMNS).where("id", "in", ids);
  const rows = await among("batches").unionAll(among("removed_batches")).execute();
  return new Map(rows.map((row) => [row.id, chargeOf(row)]));
}

/** Removes the batches of a job and of its comparisons. Of each it keeps the bill, and nothing that a user wrote. */
export async function removeBatches({ db }: Change, job: string): Promise<void> {
  const ofJob = db.selectFrom("batches").where((batch) => batch("job", "=", job).or("compared_for", "=", job));
  for (;;) {
    const rows = await ofJob.select(COLUMNS).limit(PAGE_ROWS).execute();
    if (rows.length === 0) return;
    const kept = rows.filter(isCharged).map((row) => {
      const { step, lane, price } = chargeOf(row);
      return { ...row, spec: toStoredJson({ step, lane, price }) };
    });
    if (kept.length > 0) await db.insertInto("removed_batches").values(kept).execute();
    const ids = rows.map(({ id }) => id);
    await db.deleteFrom("batches").where("id", "in", ids).execute();
  }
}

function isCharged({ done, billed, cost_micro_usd }: ChargeRow): boolean {
  return done + billed + cost_micro_usd > 0;
}

function chargeOf(row: ChargeRow): Charge {
  const { step, lane, price } = fromStoredJson<BatchSpec>(row.spec).value;
  return {
    id: row.id,
    job: payerOf(row.job),
    step,
    lane,
    price,
    live: row.live === 1,
    atMs: row.submitted_at ?? row.state_since,
    // An answer that reports no usage is not among the billed, and is paid for all the same.
    requests: Math.max(row.billed, row.done),
    unpriced: row.unpriced,
    inputTokens: row.input_tokens,
    outputTokens: row.output_tokens,
    costMicroUsd: row.cost_micro_usd,
    feesMicroUsd: row.fees_micro_usd,
  };
}
