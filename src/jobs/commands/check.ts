import { ScratchBlobs } from "../../blobs/scratch-blobs.ts";
import { Selection } from "../../cells/selection.ts";
import { hasRunInFull } from "../../ledger/jobs/job-record.ts";
import { openLedgerIfAny } from "../../ledger/open-ledger.ts";
import { oneBodyProblems } from "../../plan/one-body.ts";
import { jobInForce } from "../in-force.ts";
import { locateByName } from "../job-name.ts";
import { type Located, recordOf } from "../locate-job.ts";
import type { PlanOptions, Target } from "../options.ts";
import { type CheckReport, unplannedReport } from "../start/check-report.ts";
import { deadlineInForce, withDeadline } from "../start/deadline.ts";
import { clashesIn, describeJob } from "../start/describe-job.ts";
import { budgetInForce, flagsInForce } from "../start/flags-in-force.ts";
import { planJob } from "../start/plan-job.ts";
import { reportPlan } from "../start/report-plan.ts";
import { runSettingsOf } from "../start/run-settings.ts";
import { withSameEndings } from "../start/same-endings.ts";

export interface CheckOptions extends PlanOptions {
  /** Judge the requests as one create, for those who make the call themselves. */
  oneBody?: boolean;
}

/** Lists every problem, and what a run would send and cost. Needs no key, calls no provider and stores nothing. */
export async function check(
  target: Exclude<Target, { name: string }>,
  options: CheckOptions = {},
): Promise<CheckReport> {
  return checkLocated(await locateByName(target, options), options);
}

export async function checkLocated(located: Located, options: CheckOptions): Promise<CheckReport> {
  const asked = runSettingsOf(options);
  const ledger = await openLedgerIfAny(located.state, located.environment);
  const scratch = ledger && new ScratchBlobs(ledger.blobs);
  try {
    const stored = await recordOf(ledger, located);
    const record = stored && jobInForce(stored);
    const runSettings = withDeadline(asked, deadlineInForce(options.deadline, record, false, Date.now()));
    const described = await describeJob(located, flagsInForce(located, options, record, false));
    const { problems } = described;
    if (!described.job) return unplannedReport(problems);
    const job = await withSameEndings(described.job, ledger, record);
    const planned = await planJob(located, job, options, {
      ledger: ledger && scratch && { ...ledger, blobs: scratch },
      record,
      nowMs: Date.now(),
      store: false,
    });
    const { plan } = planned;
    problems.push(...clashesIn(described, plan.layout));
    if (options.oneBody) problems.push(...oneBodyProblems(plan));

    return await reportPlan({
      name: located.name,
      record,
      changes: hasRunInFull(record) ? planned.changes : "first",
      selection: new Selection(planned.cells, runSettings),
      db: ledger?.db,
      runSettings,
      nowMs: Date.now(),
      budgetMicroUsd: budgetInForce(options.budgetUsd, job.budget_usd, record),
      findings: { ...planned, problems: [...problems, ...planned.problems] },
      triedUrls: options.urls ?? false,
    });
  } finally {
    await Promise.all([ledger?.close(), scratch?.discard()]);
  }
}
