import { type Batch, collectByMs, OPEN_STATES } from "../ledger/batches/batch.ts";
import { activeBatches } from "../ledger/batches/batches.ts";
import { jobTotals } from "../ledger/batches/totals.ts";
import { deliveryOf } from "../ledger/jobs/deliveries.ts";
import { recentEvents } from "../ledger/jobs/events.ts";
import { type AnyJob, isStarted, isStarting, stateShown } from "../ledger/jobs/job-record.ts";
import type { OutputRecord, RunSettings } from "../ledger/jobs/job-setup.ts";
import type { Sql } from "../ledger/ledger.ts";
import { formatCount, plural } from "../problems/format-amounts.ts";
import { type JobFlags, type Remembered, rememberedOf } from "./remembered.ts";
import type { SharedStatus } from "./status-schema.ts";

/** What `status --json` prints. `statusSchema` describes the fields that the service shares. */
export interface JobStatus extends SharedStatus {
  outputs: OutputRecord[];
  /** Whether its results go to Bubble. */
  writes_back: boolean;
  /** What the last run was given, besides its target. */
  started_with: JobFlags &
    Partial<Pick<RunSettings, "sample" | "live" | "pilot"> & Pick<Remembered, "skipInvalid" | "rawCells" | "keepDone">>;
}

const EVENTS_SHOWN = 10;
const NO_COUNTS = { done: 0, failed: 0, pending: 0, skipped: 0, invalid: 0, blocked: 0 };
const NO_PINS = { edited: 0, approved: 0, restored: 0, stale: 0, without_row: 0 };
const NO_BATCHES = {
  planned: 0,
  prepared: 0,
  submitting: 0,
  accepted: 0,
  ended: 0,
  collected: 0,
  released: 0,
  abandoned: 0,
};

/** Reads a few rows of the ledger, and nothing that grows with the job's rows. */
export async function jobStatus(db: Sql, job: AnyJob, driven: boolean): Promise<JobStatus> {
  const totals = await jobTotals(db, job.name);
  const open = (await activeBatches(db, job.name)).filter(({ state }) => OPEN_STATES.includes(state));
  const waiting = waitingOf(job, open);
  const expiries = open.filter(({ submittedAtMs, live }) => submittedAtMs && !live).map(collectByMs);
  const events = await recentEvents(db, job.name, EVENTS_SHOWN);
  const { progress, command } = job;
  const { written, gone, refused } = deliveryOf(job);
  const { sample, live, pilot = true, deadline } = job.setup?.runSettings ?? {};
  const { flags, skipInvalid, rawCells, keepDone } = rememberedOf(isStarted(job) ? job : undefined) ?? {};
  // A check or a plan only tries a budget out.
  const queued: { sample?: number; budgetUsd?: number } = (isStarting(job) && command?.options) || {};
  const budgetUsd = queued.budgetUsd ?? (job.budgetMicroUsd && job.budgetMicroUsd / 1e6);
  return {
    job: job.name,
    state: stateShown(job),
    ...reasonOf(job),
    ...(!driven && cutOff(job, open)),
    rows: progress?.rows ?? 0,
    sample: Boolean(command?.kind === "start" ? queued.sample : sample),
    counts: { ...NO_COUNTS, ...progress?.counts },
    grouped_counts: { ...NO_COUNTS, ...(progress?.groupedCounts ?? progress?.counts) },
    step_counts: progress?.steps ?? [],
    failed_redos: progress?.failedRedos ?? 0,
    pins: progress?.pins ?? NO_PINS,
    trial_waiting: job.setup?.isTrialWaiting ?? false,
    finished_at_provider: open.reduce(
      (sum, batch) => sum + (batch.state === "ended" ? batch.requests : (batch.notes.finished ?? 0)),
      0,
    ),
    spent_usd: Math.round(totals.spentMicroUsd * 1000) / 1e9,
    reserved_usd: Math.round(totals.reservedMicroUsd) / 1e6,
    has_budget: budgetUsd !== undefined,
    budget_usd: budgetUsd ?? 0,
    monthly_budget_usd: (job.setup?.month?.budgetMicroUsd ?? 0) / 1e6,
    unpriced_requests: totals.unpriced,
    batches: { ...NO_BATCHES, ...totals.batches },
    waiting_for: waiting?.what ?? "",
    waiting_since: isoTime(waiting?.sinceMs),
    driven,
    collect_by: isoTime(expiries.length > 0 ? Math.min(...expiries) : undefined),
    written_back: { written, gone, refused },
    deadline: isoTime(deadline?.atMs),
    deadline_missed: deadline !== undefined && progress?.missed === deadline.atMs,
    errors: progress?.errors ?? [],
    events: events.map(({ at, code, message }) => ({ at: isoTime(at), code, message })),
    outputs: progress?.outputs ?? [],
    writes_back: job.setup?.delivers !== undefined,
    started_with: { ...flags, sample: sample || undefined, live, pilot, skipInvalid, rawCells, keepDone },
  };
}

function reasonOf(job: AnyJob): Pick<JobStatus, "reason" | "message" | "remedy"> {
  if (isStarting(job)) return { reason: "", message: "", remedy: "" };
  const { reason, message, remedy = "" } = job;
  if (!job.cancelled || job.state !== "running") return { reason, message, remedy };
  return {
    reason: "cancelled",
    message: "Its open batches are being stopped, and what they finished will be kept.",
    remedy: "",
  };
}

/** A live batch is `submitting` only while someone sends it, so with no driver its sender has died. */
function cutOff(job: AnyJob, open: Batch[]): Pick<JobStatus, "message"> | undefined {
  const cut = open.filter(({ live, state }) => live && state === "submitting");
  if (cut.length === 0 || job.reason || job.cancelled) return undefined;
  const sum = (count: (notes: Batch["notes"]) => number | undefined): number =>
    cut.reduce((all, { notes }) => all + (count(notes) ?? 0), 0);
  const kept = sum(({ finished }) => finished);
  const inFlight = sum(({ begun }) => begun) - kept - sum(({ refused }) => refused?.length);
  return {
    message: `Live calls were cut off. The next run counts the answers that were saved (${formatCount(kept)}). It fails as outcome_unknown any call that was in flight (${formatCount(inFlight)}) and is not free.`,
  };
}

function waitingOf(job: AnyJob, open: Batch[]): { what: string; sinceMs: number } | undefined {
  if (!isStarting(job) && job.state !== "running") return undefined;
  if (!isStarting(job) && job.progress) return waitingFor(open) ?? job.progress.waiting;
  return { what: "its rows to be checked", sinceMs: job.command?.queuedAtMs ?? job.stateSinceMs };
}

function isoTime(ms: number | undefined): string {
  return ms === undefined ? "" : new Date(ms).toISOString();
}

/** The most telling of what the open batches wait for: trouble first, and of each kind the oldest. */
function waitingFor(open: Batch[]): { what: string; sinceMs: number } | undefined {
  const troubled = open.find(({ notes }) => notes.trouble);
  const lost = open.find(({ state, live, notes }) => state === "submitting" && !live && notes.phase);
  if (lost && !lost.notes.trouble) {
    const what =
      lost.notes.phase === "candidates"
        ? "a batch that may be ours to end, since its create went unanswered"
        : "a batch whose create went unanswered to be listed, or proven absent";
    return { what, sinceMs: lost.stateSinceMs };
  }
  if (troubled?.notes.trouble) {
    const { count, message, sinceMs } = troubled.notes.trouble;
    return { what: `a call to succeed, after ${plural(count, "failure")} (${message})`, sinceMs };
  }
  const accepted = open.filter(({ state }) => state === "accepted");
  const [oldest] = accepted;
  if (oldest) {
    const what = oldest.pilot ? `the pilot of ${formatCount(oldest.requests)}` : plural(accepted.length, "batch");
    const verb = oldest.cancelling ? "stop" : "finish";
    const phase = oldest.notes.phase ? ` (${oldest.notes.phase})` : "";
    return {
      what: `the provider to ${verb} ${what}${phase}`,
      sinceMs: oldest.notes.phaseSinceMs ?? oldest.stateSinceMs,
    };
  }
  const [first] = open;
  if (!first) return undefined;
  if (first.live && first.notes.phase)
    return { what: `live calls to be taken (${first.notes.phase})`, sinceMs: first.stateSinceMs };
  if (first.notes.shortLooks)
    return { what: "lines that are missing from a batch's results", sinceMs: first.notes.shortLooks.sinceMs };
  return {
    what: first.state === "ended" ? "results to be collected" : first.live ? "live calls" : "a batch to be sent",
    sinceMs: first.stateSinceMs,
  };
}
