import type { RunSettings } from "../../ledger/jobs/job-setup.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { PlanOptions } from "../options.ts";
import { requireDeadlineForm } from "./deadline.ts";

export function runSettingsOf({ live = false, pilot = true, sample, budgetUsd, deadline }: PlanOptions): RunSettings {
  if (sample !== undefined && !(Number.isInteger(sample) && sample > 0)) {
    throw new RowmillError("invalid_option", "A sample is a whole number of rows, 1 or more.");
  }
  requireValidBudget(budgetUsd);
  requireDeadlineForm(deadline);
  return { live, pilot, sample: sample ?? 0 };
}

export function requireValidBudget(budgetUsd: number | undefined): void {
  if (budgetUsd !== undefined && !(Number.isFinite(budgetUsd) && budgetUsd >= 0)) {
    throw new RowmillError("invalid_option", "A budget is a number of US dollars, 0 or more.");
  }
}
