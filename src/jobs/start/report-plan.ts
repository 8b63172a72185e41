import { usdOf } from "../../cells/receipts.ts";
import type { Selection } from "../../cells/selection.ts";
import { sourceName } from "../../connectors/sources/source-name.ts";
import { estimate, type StepEstimate } from "../../cost/estimate.ts";
import { isCovered, liveOutlook, switchTime } from "../../cost/live-outlook.ts";
import { monthOf } from "../../cost/monthly-budget.ts";
import { pdfNote } from "../../cost/pdf-note.ts";
import { isFree } from "../../cost/prices.ts";
import { jobTotals, othersAnsweredBatches } from "../../ledger/batches/totals.ts";
import { budgetOf } from "../../ledger/jobs/job-record.ts";
import { State } from "../../plan/requests/request-states.ts";
import { formatCount, formatUsd, plural } from "../../problems/format-amounts.ts";
import type { Problem } from "../../problems/problem.ts";
import { adviceOf, advise, type Message } from "../../problems/remedies.ts";
import { adapterFor } from "../../providers/adapter-for.ts";
import { cachingNotes } from "./caching-notes.ts";
import type { CheckReport } from "./check-report.ts";
import { deadlineNotes } from "./deadline-notes.ts";
import type { PlanFacts } from "./plan-facts.ts";

export async function reportPlan(facts: PlanFacts): Promise<CheckReport> {
  const { selection, db, findings } = facts;
  const { layout } = selection.plan;
  const month = await monthOf(db, facts.name, layout.job.monthly_budget_usd, facts.nowMs);
  const budgetMicroUsd = budgetOf({ budgetMicroUsd: facts.budgetMicroUsd, setup: { month } });
  const totals = db && (await jobTotals(db, facts.name));
  const unspent = budgetMicroUsd === undefined ? undefined : budgetMicroUsd - (totals?.spentMicroUsd ?? 0);
  const { deadline } = facts.runSettings;
  const outlook = deadline && (await liveOutlook(db, { ...facts, started: Infinity }, selection));
  const atWorst = await estimate({ ...facts, isLate: deadline !== undefined }, unspent);
  const goesLive = outlook && facts.nowMs >= switchTime(deadline.atMs, outlook.needsMs) && isCovered(outlook, unspent);
  const estimated = !deadline || goesLive ? atWorst : await estimate(facts, unspent);
  const problems = [...estimated.problems, ...recallProblems(estimated.steps, unspent), ...(findings?.problems ?? [])];
  const report: CheckReport = {
    ok: problems.length === 0,
    input: layout.job.input ? sourceName(layout.job.input) : "",
    rows: selection.rowCount,
    input_rows: selection.plan.rowCount,
    returned_rows: typeof facts.changes === "object" ? facts.changes.returnedRows : 0,
    detected: layout.detected,
    problems,
    warnings: [...(await repeatedJob(facts, estimated.steps)), ...(findings?.warnings ?? [])],
    steps: estimated.steps,
    estimated_cost_usd: totalCost(estimated.steps, "estimated_cost_usd"),
    max_cost_usd: totalCost(atWorst.steps, "max_cost_usd"),
    deadline: deadline ? new Date(deadline.atMs).toISOString() : "",
    deadline_cost_usd: outlook ? usdOf(outlook.costMicroUsd) : null,
    budget_usd: budgetMicroUsd === undefined ? null : budgetMicroUsd / 1e6,
    spent_usd: Math.round(totals?.spentMicroUsd ?? 0) / 1e6,
    notes: [],
    advice: [],
  };
  const advice = [
    ...notesOn(report, facts, estimated.budgetNotes),
    ...(await cachingNotes(facts, report.steps)),
    ...(outlook ? deadlineNotes(facts, outlook, unspent) : []),
  ].map((note) => adviceOf(note));
  return { ...report, notes: advice.map(({ message }) => message), advice };
}

/** Cancelling what the budget could not then finish would only lose its place in the provider's queue. */
function recallProblems(steps: StepEstimate[], unspentMicroUsd = Infinity): Problem[] {
  const usd = totalCost(steps, "estimated_cost_usd") ?? 0;
  if (!steps.some(({ recalled }) => recalled > 0) || usd * 1e6 <= unspentMicroUsd) return [];
  const fact = `Going live may cost about ${formatUsd(usd)}, and ${formatUsd(Math.max(0, unspentMicroUsd / 1e6))} of the budget is left. The open batches go on.`;
  return [{ code: "live_over_budget", ...advise(fact, "raise_budget") }];
}

/** A new job has none of an old one's redos, and its budget starts from nothing. */
async function repeatedJob({ name, record, db, selection }: PlanFacts, steps: StepEstimate[]): Promise<Problem[]> {
  const all = steps.reduce((sum, step) => sum + step.requests + step.already_done + step.in_progress + step.failed, 0);
  if (record || !db || steps.reduce((sum, step) => sum + step.already_done, 0) <= all / 2) return [];
  const buyers = new Map((await othersAnsweredBatches(db, name)).map(({ id, job }) => [id, job]));
  const bought = new Map<string | undefined, number>();
  for (const route of selection.plan.routes.keys()) {
    for (const owner of selection.requestsIn(route, State.done)) {
      const job = buyers.get(selection.states.manifest.get(owner));
      bought.set(job, (bought.get(job) ?? 0) + 1);
    }
  }
  const [job, count = 0] = [...bought].sort((a, b) => b[1] - a[1])[0] ?? [];
  if (job === undefined) return [];
  const fact = `This is a new job, but ${formatCount(count)} of its ${formatCount(all)} requests are those of "${job}". It has none of that job's redos, and its spend starts at 0.`;
  return [{ code: "repeats_job", ...advise(fact, "continue_older_job") }];
}

export function totalCost(steps: StepEstimate[], field: "estimated_cost_usd" | "max_cost_usd"): number | null {
  if (steps.some((step) => step[field] === null)) return null;
  return Math.round(steps.reduce((sum, step) => sum + (step[field] ?? 0), 0) * 1e6) / 1e6;
}

/** A check that is new may fail answers that were done until now. */
function failureNote(selection: Selection, step: number, count: number): string {
  const { cells, plan } = selection;
  const checks = new Set<string>();
  if (cells.hasFailedChecks || cells.followUps) {
    selection.eachChosen((position) => {
      if (position % plan.layout.steps.length !== step || cells.resolve(position).status !== "failed") return;
      const check = cells.faultAt(position)?.check;
      if (check) checks.add(check);
    });
  }
  const ofChecks = checks.size > 0 ? `, or now fail a check (${[...checks].join(", ")})` : "";
  return `${plural(count, "request")} failed earlier${ofChecks}.`;
}

function notesOn(report: CheckReport, facts: PlanFacts, budgetNotes: Map<string, string>): Message[] {
  const { selection, findings, triedUrls, hasUnappliedSteps } = facts;
  const { routes, layout } = selection.plan;
  const notes: Message[] = [];
  if (layout.job.monthly_budget_usd !== undefined && report.budget_usd !== (facts.budgetMicroUsd ?? Number.NaN) / 1e6)
    notes.push(
      report.budget_usd === layout.job.monthly_budget_usd
        ? "The budget above is the job's monthly one."
        : `The job may spend ${formatUsd(layout.job.monthly_budget_usd)} a month. Spend is counted over all runs, so the budget above adds what earlier months have cost.`,
    );
  if (hasUnappliedSteps)
    notes.push("The job's steps have been edited since its last full run. This retry uses them as they were.");
  if (facts.lifted)
    notes.push(`This replaces ${plural(facts.lifted, "edited, approved or restored cell")}. A restore goes back.`);
  const { cells } = selection;
  const pinned = cells.pins?.positions.filter((position) => cells.isPinned(position)) ?? new Uint32Array();
  const stale = pinned.filter((position) => cells.pinAt(position)?.stale).length;
  if (pinned.length > 0)
    notes.push(
      `Nothing is sent for ${plural(pinned.length, "pinned cell")}${stale > 0 ? `, of which ${formatCount(stale)} would be stale` : ""}.`,
    );
  if (report.returned_rows > 0)
    notes.push(
      `In ${plural(report.returned_rows, "row")} the input now holds this job's own output. Steps read the original there.`,
    );
  for (const [index, step] of report.steps.entries()) {
    const repeats = findings?.repeats[index] ?? 0;
    const name = report.steps.length > 1 ? `${step.name}: ` : "";
    const hasPriceList = routes.some(
      ({ step: owner, lane }) => owner === step.name && adapterFor(lane.provider).limits(lane).priceList !== undefined,
    );
    if (step.failed > 0) notes.push(advise(name + failureNote(selection, index, step.failed), "retry_failed"));
    if (step.requests === 0) continue;
    if (step.recalled > 0)
      notes.push(
        `${name}Open batches that hold ${plural(step.recalled, "request")} are cancelled. What they have finished is kept, and the rest goes live.`,
      );
    if (step.reasons.input_changed > 0) {
      const usd = step.estimated_cost_usd && (step.estimated_cost_usd * step.reasons.input_changed) / step.requests;
      const cost = usd === null ? "" : `, for about ${formatUsd(usd)}`;
      const message = `${name}Changes in the steps before it renew up to ${plural(step.reasons.input_changed, "request")} here${cost}. An answer that comes back the same renews nothing.`;
      notes.push(message);
    }
    const pilotWait = step.pilot_is_live
      ? "as live calls, so it adds no batch's wait"
      : "which adds the wait of one batch";
    if (step.pilot > 0) notes.push(`${name}A pilot of ${step.pilot} goes first, ${pilotWait}.`);
    if (
      routes.some(
        (route) =>
          route.step === step.name &&
          !route.origin &&
          !route.options.price &&
          isFree(route.price) &&
          adapterFor(route.lane.provider).limits(route.lane).mayBeSmall,
      )
    )
      notes.push(
        `${name}Its server is on this network, so it is taken to be free. If it passes calls on to a paid service, give the step a price.`,
      );
    if (repeats > 0 && !layout.resultLines) {
      notes.push(
        `${name}${plural(repeats, "row")} would send the same request as an earlier row. share_identical: true would save ${formatCount(repeats)}.`,
      );
    }
    const ofPdfs = pdfNote(selection, step.name);
    if (ofPdfs) notes.push(name + ofPdfs);
    const underpriced = routes.find(
      (route) => route.step === step.name && !route.origin && route.price?.[0].isUnderList,
    );
    if (underpriced)
      notes.push(
        `${name}The step's price is under half of that listed for ${underpriced.lane.model}. Remove it if it was for another model.`,
      );
    if (step.estimated_cost_usd === null && hasPriceList) {
      notes.push(
        `${name}The model's price is not known, so its cost is left out of what is counted as spent. Give the step a price.`,
      );
    } else if (budgetNotes.has(step.name)) notes.push(`${name}${budgetNotes.get(step.name)}`);
  }
  const left = (report.budget_usd ?? Infinity) - report.spent_usd;
  if ((report.estimated_cost_usd ?? 0) > left)
    notes.push(`Only ${formatUsd(Math.max(0, left))} of the budget is left, so the job may pause before it ends.`);
  if (findings?.hasUrls && !triedUrls) notes.push(advise("The rows carry media URLs.", "try_urls"));
  const providers = new Set(routes.map(({ lane }) => lane.provider));
  return [...notes, ...[...providers].flatMap((provider) => adapterFor(provider).notes)];
}
