import { inThisMonth } from "../../cost/monthly-budget.ts";
import { jobTotals } from "../../ledger/batches/totals.ts";
import { budgetOf } from "../../ledger/jobs/job-record.ts";
import { findAnyJob, holdJob } from "../../ledger/jobs/jobs.ts";
import { isSideJob, payerOf } from "../../ledger/jobs/side-jobs.ts";
import type { Change } from "../../ledger/ledger.ts";

/**
 * A comparison's own budget was worked out when it began, and its job may have spent or reserved more since. Holds a
 * side job whose next batch the job's budget does not cover, and says whether it did.
 */
export async function holdsForPayer(change: Change, name: string, reserveMicroUsd: number): Promise<boolean> {
  const payer = isSideJob(name) ? await findAnyJob(change.db, payerOf(name)) : undefined;
  const budgetMicroUsd = payer && budgetOf(await inThisMonth(change.db, payer, change.nowMs));
  if (budgetMicroUsd === undefined) return false;
  const { spentMicroUsd, reservedMicroUsd } = await jobTotals(change.db, payerOf(name));
  if (reserveMicroUsd <= budgetMicroUsd - spentMicroUsd - reservedMicroUsd + 1e-3) return false;
  await holdJob(change, name, "budget", "");
  return true;
}
