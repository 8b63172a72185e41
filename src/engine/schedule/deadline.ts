import type { Selection } from "../../cells/selection.ts";
import { isCovered, liveOutlook, switchTime } from "../../cost/live-outlook.ts";
import { liveQueueKey, takesLiveUnasked } from "../../cost/mode.ts";
import { type Batch, OPEN_STATES } from "../../ledger/batches/batch.ts";
import { readQueueLimits } from "../../ledger/batches/queues.ts";
import { jobTotals } from "../../ledger/batches/totals.ts";
import { recordEvent } from "../../ledger/jobs/events.ts";
import { budgetOf, type JobRecord } from "../../ledger/jobs/job-record.ts";
import type { JobProgress } from "../../ledger/jobs/job-setup.ts";
import type { Route } from "../../plan/plan.ts";
import { adapterFor } from "../../providers/adapter-for.ts";
import type { Engine } from "../engine.ts";

interface DeadlineState extends Pick<JobProgress, "lateFor" | "missed"> {
  /** The routes that go live for it. */
  late: ReadonlySet<Route>;
  /** When to look again. */
  nextAtMs?: number;
}

const NO_DEADLINE: DeadlineState = { late: new Set() };

/** Works out whether what a job has left must now go live. Once it must, it stays so. */
export async function watchDeadline(
  engine: Engine,
  job: JobRecord,
  selection: Selection,
  active: Batch[],
): Promise<DeadlineState> {
  const { runSettings } = job.setup;
  if (!runSettings.deadline) return NO_DEADLINE;
  const { db } = engine.ledger;
  const { atMs } = runSettings.deadline;
  const nowMs = engine.now();
  const tell = (code: string, message: string): Promise<void> =>
    engine.change((change) => recordEvent(change, job.name, code, message));
  let { lateFor, missed } = job.progress;
  let nextAtMs = nowMs <= atMs ? atMs + 1 : undefined;
  const budgetMicroUsd = budgetOf(job);
  const isStopped = job.cancelled || job.reason !== "";

  if (lateFor !== atMs && !isStopped) {
    const finishedIn = ({ definition }: Route): number =>
      active.reduce(
        (sum, batch) =>
          sum + (batch.definition === definition && OPEN_STATES.includes(batch.state) ? finishedOf(batch) : 0),
        0,
      );
    const outlook = await liveOutlook(db, { ...job, runSettings }, selection, finishedIn);
    const switchAtMs = switchTime(atMs, outlook.needsMs);
    const unspent = budgetMicroUsd && budgetMicroUsd - (await jobTotals(db, job.name)).spentMicroUsd;
    if (nowMs < switchAtMs) nextAtMs = switchAtMs;
    // Cancelling what the budget could not then finish would only lose its place in the provider's queue.
    else if (outlook.needsMs > 0 && isCovered(outlook, unspent)) {
      lateFor = atMs;
      await tell(
        "deadline_near",
        active.some(({ live, state }) => !live && OPEN_STATES.includes(state))
          ? "To meet the deadline, open batches are cancelled, and what they have not finished goes live."
          : "To meet the deadline, the requests that are left go live.",
      );
    }
  }

  if (missed !== atMs && nowMs > atMs && !job.cancelled && (job.progress.counts.pending > 0 || active.length > 0)) {
    missed = atMs;
    await tell(
      "deadline_missed",
      `The deadline has passed, and the job goes on. ${whyMissed(job, active, lateFor === atMs)}`.trimEnd(),
    );
  }

  const late = new Set<Route>();
  for (const route of lateFor === atMs ? selection.plan.routes : [])
    if (takesLiveUnasked(route, await readQueueLimits(db, liveQueueKey(route.lane)), job.started)) late.add(route);
  return { late, lateFor, missed, nextAtMs };
}

function finishedOf({ state, requests, notes }: Batch): number {
  return state === "ended" ? (notes.ended?.succeeded ?? requests) : (notes.finished ?? 0);
}

/** Whether a deadline leaves a batch to run, since cancelling it could lose answers that are paid for. */
export function mustRunOn({ spec, notes }: Batch): boolean {
  return Boolean(notes.finished && adapterFor(spec.lane.provider).limits(spec.lane).mayLoseOnCancel);
}

function whyMissed(job: JobRecord, active: Batch[], isLate: boolean): string {
  const inBatch = active.filter(({ live, state }) => !live && state === "accepted");
  if (inBatch.some(({ cancelling }) => cancelling))
    return "A batch is still being cancelled, and its rows are not sent again before it has ended.";
  if (inBatch.length === 0) return "";
  if (isLate && inBatch.some(mustRunOn))
    return "A batch that has begun is left to run, since cancelling it could lose its answers.";
  const takesLive = inBatch.some(({ spec }) => {
    const { modes, mayRefuseLive } = adapterFor(spec.lane.provider).limits(spec.lane);
    return modes.includes("live") && !mayRefuseLive;
  });
  return !isLate && takesLive && budgetOf(job) !== undefined
    ? "The budget does not cover sending the rest live."
    : "Its provider takes no live calls for these rows.";
}
