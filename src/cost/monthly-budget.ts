import { spentBefore } from "../ledger/batches/totals.ts";
import type { AnyJob, budgetOf } from "../ledger/jobs/job-record.ts";
import type { JobSetup } from "../ledger/jobs/job-setup.ts";
import type { Sql } from "../ledger/ledger.ts";

/** A month is a calendar month by UTC, as in `spend`. A batch belongs to the month in which it was sent. */
export async function monthOf(
  db: Sql | undefined,
  job: string,
  budgetUsd: number | undefined,
  nowMs: number,
): Promise<JobSetup["month"]> {
  if (budgetUsd === undefined) return undefined;
  const now = new Date(nowMs);
  const startMs = Date.UTC(now.getUTCFullYear(), now.getUTCMonth());
  return {
    budgetMicroUsd: Math.round(budgetUsd * 1e6),
    spentBeforeMicroUsd: db ? await spentBefore(db, job, startMs) : 0,
  };
}

/** A job's budgets as a run that began now would have them. */
export async function inThisMonth(
  db: Sql,
  { name, budgetMicroUsd, setup }: AnyJob,
  nowMs: number,
): Promise<Parameters<typeof budgetOf>[0]> {
  return {
    budgetMicroUsd,
    setup: { month: await monthOf(db, name, setup?.month && setup.month.budgetMicroUsd / 1e6, nowMs) },
  };
}
