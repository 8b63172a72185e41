import type { Batch } from "../../ledger/batches/batch.ts";
import { moveBatch } from "../../ledger/batches/batches.ts";
import { updateQueueLimits } from "../../ledger/batches/queues.ts";
import { queueTotals } from "../../ledger/batches/totals.ts";
import { wakeJob } from "../../ledger/jobs/jobs.ts";
import { AT_ONCE, type Change } from "../../ledger/ledger.ts";
import type { Engine } from "../engine.ts";
import { afterAdmission, believed, pollIntervalMs } from "../pacing.ts";
import { applyRefusal } from "./apply-refusal.ts";
import { sentBatch } from "./sent-batch.ts";
import { noteAdmitted } from "./setback.ts";

export async function trackBatch(engine: Engine, batch: Batch): Promise<void> {
  const connection = await engine.connection(batch.spec.lane);
  const sent = sentBatch(batch);
  const remoteId = batch.remoteId as string;
  let { cancelSent } = batch.notes;
  // A cancel fails once the batch has ended, and must never stand in the way of collecting it.
  if (batch.cancelling && !cancelSent) cancelSent = await connection.cancel(sent, remoteId).catch(() => false);
  const progress = await connection.poll(sent, remoteId);

  if (progress.state === "refused") return applyRefusal(engine, batch, progress.refusal);
  await engine.change(async (change) => {
    const common = { cancelSent, trouble: undefined };
    if (progress.state === "ended") {
      // One that failed whole may have been refused for the queue's limit, and so shows nothing of the room in it.
      const admitted = batch.notes.admitted || !progress.refusal;
      const notes = { ...common, ended: progress, admitted };
      if (!(await moveBatch(change, batch, { state: "ended", nextAtMs: AT_ONCE, notes }))) return;
      await (admitted && !batch.notes.admitted ? admit(change, batch) : wakeJob(change, batch.job));
      return;
    }
    const { phase, finished } = progress;
    const admitted = batch.notes.admitted || progress.admitted;
    const phaseSinceMs = phase === batch.notes.phase ? (batch.notes.phaseSinceMs ?? change.nowMs) : change.nowMs;
    const ageMs = change.nowMs - (batch.cancelling ? phaseSinceMs : sent.submittedAtMs);
    const { batches } = await queueTotals(change.db, batch.queue, ["accepted"]);
    const nextAtMs = engine.after(Math.max(pollIntervalMs(ageMs, batches), progress.pollAfterMs ?? 0));
    const moved = await moveBatch(change, batch, {
      nextAtMs,
      notes: { ...common, phase, phaseSinceMs, finished, admitted },
    });
    if (moved && admitted && !batch.notes.admitted) await admit(change, batch);
  });
}

async function admit(change: Change, batch: Batch): Promise<void> {
  const load = { ahead: batch.notes.queuedAhead ?? 0, batch: batch.queueLoad };
  await updateQueueLimits(change, batch.queue, (was) =>
    afterAdmission(believed(was, change.nowMs), load, change.nowMs),
  );
  await noteAdmitted(change, batch);
  await wakeJob(change, batch.job);
}
