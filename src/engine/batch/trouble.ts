import { StorageFault } from "../../blobs/storage-fault.ts";
import { type Batch, collectByMs, UNSENT_STATES } from "../../ledger/batches/batch.ts";
import { moveBatch } from "../../ledger/batches/batches.ts";
import { jobTotals } from "../../ledger/batches/totals.ts";
import { DISK_FULL, isDiskFull } from "../../ledger/drivers/storage-errors.ts";
import { recordEvent } from "../../ledger/jobs/events.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import { holdJob, wakeJob } from "../../ledger/jobs/jobs.ts";
import { type Advice, advise } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { Refused, UnknownReply } from "../../providers/refusal.ts";
import { withFullStop } from "../../providers/replies/verdicts.ts";
import type { Engine } from "../engine.ts";
import { backoffMs } from "../pacing.ts";
import { applyRefusal } from "./apply-refusal.ts";
import { releaseBatch, UNRUN } from "./settle-batch.ts";
import { oneSentence } from "./slot-verdicts.ts";

const HOUR_MS = 3_600_000;
const MAX_KEPT_REPLY_CHARACTERS = 100_000;
/** Nothing but a person's say-so may get a batch past these. */
const LOST = ["key_changed", "outcome_unknown", "batch_not_found"];
const BEYOND_FINDING = [...LOST, "host_changed", "unknown_reply", "assumed_route"];

export function blocked(code: string, message: string): Refused {
  return new Refused({ kind: "blocked", code, message });
}

export function keyChanged(): Refused {
  return blocked(
    "key_changed",
    "A batch of this job was sent with another key, and this one cannot see it. Run again with the earlier key.",
  );
}

/** Decides what a failed task means. Nothing here sends rows again: a batch that the provider may have stays open. */
export async function handleTrouble(engine: Engine, batch: Batch, job: JobRecord, error: unknown): Promise<void> {
  const refusal = error instanceof Refused ? error.refusal : undefined;
  const connection = await engine.connection(batch.spec.lane).catch(() => undefined);
  const redact = (text: string): string => connection?.redact(text) ?? text;
  const message = oneSentence(redact(error instanceof Error ? error.message : String(error)));
  // Only an unbroken run of denials shows that a batch is gone.
  const isGone = refusal?.kind === "gone" && batch.remoteId !== undefined;
  const earlier = (batch.notes.trouble?.isGone ?? false) === isGone ? batch.notes.trouble : undefined;
  const { count: before = 0, sinceMs = engine.now() } = earlier ?? {};
  const trouble = { count: before + 1, sinceMs, message, isGone };
  const lasted = (count: number, ms: number): boolean => trouble.count >= count && engine.now() - sinceMs >= ms;
  const hold = (reason: string, text: string, reply?: string): Promise<void> =>
    holdFor(
      engine,
      batch,
      job,
      { reason, ...(LOST.includes(reason) ? advise(text, "resend_unknown") : { message: text }) },
      reply,
    );
  const isUnsent = UNSENT_STATES.includes(batch.state);

  // Tidying up and watching for a twin are never a reason to stop a job.
  if (batch.state === "collected" || batch.state === "released" || batch.state === "abandoned") {
    const isOver = batch.state !== "abandoned" || batch.notes.lastLook;
    if (isOver && (trouble.count >= 3 || (refusal && refusal.kind !== "wait"))) {
      const state = batch.state === "abandoned" ? "released" : batch.state;
      await engine.change(
        async (change) =>
          (await moveBatch(change, batch, { state, nextAtMs: undefined })) && wakeJob(change, batch.job),
      );
      return;
    }
  } else if (isDiskFull(error)) return hold("disk_full", DISK_FULL);
  else if (error instanceof UnknownReply) return hold("unknown_reply", message, redact(error.reply));
  else if (error instanceof StorageFault && error.mayPass) {
    if (lasted(20, 6 * HOUR_MS)) return hold(error.code, message);
  } else if (error instanceof RowmillError) return hold(error.code, message);
  else if (refusal?.kind === "blocked") return hold(refusal.code, message);
  else if (isUnsent && refusal && refusal.kind !== "wait") return applyRefusal(engine, batch, refusal);
  else if (isGone) {
    if (connection?.account !== batch.notes.account) return hold("key_changed", keyChanged().message);
    // A batch that has been polled once proves the route for polling, though not the one for its results.
    const doubt = batch.state === "accepted" && batch.notes.admitted ? undefined : refusal.routeDoubt;
    if (!doubt && trouble.count >= 3 && engine.now() > collectByMs(batch)) {
      const verdict = {
        outcome: "failed",
        code: "results_expired",
        message: "The provider no longer keeps the results of this request's batch.",
      } as const;
      await engine.change((change) => releaseBatch(change, batch, verdict, "may be billed"));
      return;
    }
    if (lasted(10, Math.max(engine.settleMs, 10_000))) {
      if (doubt) return hold("assumed_route", `${doubt} The runs of ${batch.remoteId} are not sent again.`);
      return hold("batch_not_found", `The provider says that it has no batch ${batch.remoteId}, or no results for it.`);
    }
  } else if (
    (batch.state === "ended" || batch.state === "submitting") &&
    refusal?.kind !== "wait" &&
    lasted(20, 6 * HOUR_MS)
  ) {
    return batch.state === "ended"
      ? hold("batch_not_found", `The results of ${batch.remoteId} cannot be read. ${message}`)
      : hold("outcome_unknown", `A create went unanswered, and cannot be looked up. ${message}`);
  } else if (
    lasted(20, 6 * HOUR_MS) ||
    (isUnsent && refusal?.code !== "rate_limited" && lasted(6, 20_000) && (await hasSentNothing(engine, batch)))
  ) {
    return hold(
      "provider_unreachable",
      `${withFullStop(message)} Check the base URL and the network, and run the job again.`,
    );
  }

  const askedMs = refusal && "retryAfterMs" in refusal ? refusal.retryAfterMs : undefined;
  const nextAtMs = engine.after(backoffMs(trouble.count, 1000, 5 * 60_000), askedMs);
  await engine.change((change) => moveBatch(change, batch, { nextAtMs, notes: { trouble } }));
}

/**
 * Holds the job. A batch that the provider may have is parked, with its rows, until the next run.
 * If a person has since said to give up on it, it counts as spent and its rows go again.
 */
function holdFor(
  engine: Engine,
  batch: Batch,
  job: JobRecord,
  parkedFor: Advice & { reason: string },
  reply?: string,
): Promise<void> {
  const { reason, message } = parkedFor;
  return engine.change(async (change) => {
    if (isGivenUpOn(batch, job) && BEYOND_FINDING.includes(reason)) {
      await releaseBatch(change, batch, UNRUN, "may be billed");
      return;
    }
    if (UNSENT_STATES.includes(batch.state)) await releaseBatch(change, batch, UNRUN);
    else await moveBatch(change, batch, { nextAtMs: undefined, notes: { trouble: undefined, parkedFor } });
    if (reply !== undefined)
      await recordEvent(change, batch.job, reason, message, reply.slice(0, MAX_KEPT_REPLY_CHARACTERS));
    await holdJob(change, batch.job, reason, parkedFor);
  });
}

export function isGivenUpOn({ notes }: Batch, job: JobRecord): boolean {
  return job.setup.runSettings.resendUnknown === true && BEYOND_FINDING.includes(notes.parkedFor?.reason ?? "");
}

/** Then the fault is more likely a wrong address than an outage, and someone is likely to be watching. */
async function hasSentNothing(engine: Engine, batch: Batch): Promise<boolean> {
  const { batches } = await jobTotals(engine.ledger.db, batch.job);
  return !(batches.submitting || batches.accepted || batches.ended || batches.collected);
}
