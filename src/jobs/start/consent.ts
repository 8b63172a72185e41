import { basename } from "node:path";
import type { Blobs } from "../../blobs/blobs.ts";
import type { Changes } from "../../cells/changes.ts";
import type { Selection } from "../../cells/selection.ts";
import { fileStamp } from "../../connectors/sources/file-stamp.ts";
import { reasonsText } from "../../cost/reasons.ts";
import { isPath } from "../../definition/places.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import { formatCount, formatUsd, plural } from "../../problems/format-amounts.ts";
import { type Advice, adviceOf, advise } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { jobInForce } from "../in-force.ts";
import type { RunOptions } from "../options.ts";
import { type CheckReport, requestsToSend } from "./check-report.ts";
import { shownAsDone } from "./shown-as-done.ts";

export interface Spending {
  blobs: Blobs;
  record: JobRecord | undefined;
  selection: Selection;
  report: CheckReport;
  /** Of all the plan's cells, where the run sends only some. */
  whole: CheckReport;
  changes: Changes | "first" | undefined;
  /** See `renamedJob`. */
  renamed: Advice | undefined;
}

/** A run replaces much of a step when it passes this share of its done cells, and either of the other two. */
const MUCH = { share: 0.2, cells: 100, usd: 10 };

/**
 * Throws unless the spending is wanted. `yes` says so, and so does `confirm`. A budget says so for the ordinary work
 * of a week, but not for what is more likely an accident: a reworded prompt or a garbled file under cron, or a lost ledger.
 */
export async function requireConsent(spending: Spending, { yes, confirm }: RunOptions): Promise<void> {
  const { report } = spending;
  const requests = requestsToSend(report);
  if (spending.renamed && !yes) throw new RowmillError("needs_consent", spending.renamed);
  if (requests === 0 || yes) return;
  if (confirm) {
    if (await confirm(report)) return;
    throw new RowmillError("declined", "Nothing was sent.");
  }
  const usd = report.estimated_cost_usd;
  const fact = `This would send ${plural(requests, "request")}, ${usd === null ? "at a cost that is not known" : usd === 0 ? "which are taken to be free" : `for about ${formatUsd(usd)}`}.`;
  // A sample replaces nothing, and writes over no output.
  const doubt = spending.selection.rows
    ? undefined
    : (followsDamage(spending) ?? replacesMuch(spending) ?? (await buysWhatIsShown(spending)));
  if (doubt) throw new RowmillError("needs_consent", adviceOf(doubt, `${fact} `));
  if (report.budget_usd === null)
    throw new RowmillError("needs_consent", advise(`${fact} Nothing was sent.`, "give_yes_or_budget"));
}

/** Without the last plan, a cell that was kept through a change, or whose output has come back, looks like a new one. */
function followsDamage({ record }: Spending): Advice | undefined {
  if (!record || !jobInForce(record).setup.lost) return undefined;
  return advise(
    "The job's last plan was damaged, so some of them may have been bought before. Nothing was sent.",
    "give_yes",
  );
}

function replacesMuch({ record, whole: report, changes }: Spending): Advice | undefined {
  const meanwhile =
    record?.state === "running"
      ? " Cells that the provider is still working on count as done, and can be kept once they are in."
      : "";
  if (!changes || changes === "first") return undefined;
  for (const [nth, { name, replaces, requests, estimated_cost_usd, reasons }] of report.steps.entries()) {
    const { doneBefore = 0 } = changes.steps[nth] ?? {};
    const usd = (estimated_cost_usd ?? 0) * Math.min(1, replaces / requests);
    if (replaces <= MUCH.share * doneBefore || (replaces <= MUCH.cells && usd <= MUCH.usd)) continue;
    const fact = `It would replace ${formatCount(replaces)} of the ${formatCount(doneBefore)} done cells of the step "${name}" (${reasonsText(reasons) || "with answers that it has already"}).${meanwhile} Nothing was sent.`;
    return advise(fact, reasons.changed_keys.length > 0 ? "give_yes_or_keep_done" : "give_yes");
  }
  return undefined;
}

async function buysWhatIsShown({
  blobs,
  record,
  selection,
  whole: report,
  changes,
}: Spending): Promise<Advice | undefined> {
  if (!changes || !report.steps.some(({ reasons }) => reasons.new_rows > 0)) return undefined;
  const written = record && jobInForce(record).progress;
  for (const output of selection.plan.layout.job.outputs ?? []) {
    if (!isPath(output.path)) continue;
    // What this ledger wrote, and no one has touched, shows only what it has seen.
    if (written?.outputsStamp?.includes(fileStamp(output.path))) continue;
    const shown = await shownAsDone(blobs, selection, output, changes);
    if (shown === 0) continue;
    return advise(
      `${basename(output.path)} shows ${shown < requestsToSend(report) ? `${formatCount(shown)} of them` : "them all"} as done, but this ledger has never seen them. Nothing was sent.`,
      "restore_ledger",
    );
  }
  return undefined;
}
