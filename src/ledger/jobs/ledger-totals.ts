import { sql } from "kysely";
import type { Sql } from "../ledger.ts";
import type { Counts } from "./job-setup.ts";
import { listJobs } from "./jobs.ts";

interface LedgerTotals {
  jobs: { state: string; counts: Counts }[];
  batches: { state: string; count: number; costMicroUsd: number }[];
}

/** Over every job of the ledger that has been started. */
export async function ledgerTotals(db: Sql): Promise<LedgerTotals> {
  const jobs = await listJobs(db);
  const batches = await db
    .selectFrom("batches")
    .select([
      "state",
      sql<number>`cast(count(*) as integer)`.as("count"),
      sql<number>`sum(cost_micro_usd)`.as("costMicroUsd"),
    ])
    .groupBy("state")
    .execute();
  return {
    jobs: jobs.map(({ state, progress }) => ({ state, counts: progress.counts })),
    batches,
  };
}
