import type { Changes } from "../../cells/changes.ts";
import type { Selection } from "../../cells/selection.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import type { RunSettings } from "../../ledger/jobs/job-setup.ts";
import type { Sql } from "../../ledger/ledger.ts";
import type { Planned } from "../../plan/make-plan.ts";

/** What a plan's report is made from. */
export interface PlanFacts {
  name: string;
  record: JobRecord | undefined;
  selection: Selection;
  db: Sql | undefined;
  runSettings: RunSettings;
  nowMs: number;
  budgetMicroUsd: number | undefined;
  /** Absent for a plan that was checked by an earlier run. */
  findings: Pick<Planned, "problems" | "warnings" | "hasUrls" | "repeats" | "caching"> | undefined;
  triedUrls: boolean;
  hasUnappliedSteps?: boolean;
  /** The pinned cells that a retry has chosen. */
  lifted?: number;
  /** See `reasonsToSend`. */
  changes: Changes | "first" | undefined;
}
