import type { Batch } from "../../ledger/batches/batch.ts";
import { insertBatch, isKnownRemote, moveBatch } from "../../ledger/batches/batches.ts";
import { abandonManifest, insertManifest, manifestContents } from "../../ledger/batches/manifests.ts";
import { updateQueueLimits } from "../../ledger/batches/queues.ts";
import { recordEvent } from "../../ledger/jobs/events.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import { wakeJob } from "../../ledger/jobs/jobs.ts";
import { AT_ONCE, type Change, nextRevision } from "../../ledger/ledger.ts";
import type { Connection, Recovery } from "../../providers/connection.ts";
import { Refused } from "../../providers/refusal.ts";
import type { Engine } from "../engine.ts";
import { afterStrike, pollIntervalMs } from "../pacing.ts";
import { applyRefusal } from "./apply-refusal.ts";
import { sentBatch } from "./sent-batch.ts";
import { UNRUN } from "./settle-batch.ts";
import { acceptBatch, send, Withheld } from "./submit-batch.ts";
import { blocked, keyChanged } from "./trouble.ts";

/** Finds out what became of a create whose reply we do not have. */
export async function recoverBatch(engine: Engine, found: Batch, job: JobRecord): Promise<void> {
  // This raises the version before we look, so a sender that is still alive fails its last check.
  const batch = await engine.change((change) => moveBatch(change, found, { nextAtMs: AT_ONCE }));
  if (!batch) return;
  const connection = await engine.connection(batch.spec.lane);
  const lookedAtMs = engine.now();
  const recovery = await lookUp(engine, connection, batch);

  const [remoteId, ...twins] = recovery.kind === "found" ? recovery.remoteIds : [];
  if (remoteId !== undefined) {
    await engine.change(async (change) => {
      if (!(await acceptBatch(change, batch, remoteId, connection.account))) return;
      await recordEvent(change, batch.job, "create_found", `The unanswered create was found, as ${remoteId}.`);
      await adoptTwins(change, batch, twins);
    });
    return;
  }
  if (connection.account !== batch.notes.account) throw keyChanged();
  if (recovery.kind === "replay") return replay(engine, connection, batch, job, recovery.withinMs);

  const { absentSinceMs } = batch.notes;
  if (recovery.kind === "absent" && absentSinceMs !== undefined && lookedAtMs - absentSinceMs >= engine.settleMs) {
    await engine.change((change) => abandon(engine, change, batch));
    return;
  }
  const sinceMs = recovery.kind === "absent" ? (absentSinceMs ?? engine.now()) : undefined;
  const againAtMs = engine.after(4 * pollIntervalMs(engine.now() - batch.stateSinceMs));
  const nextAtMs = Math.min(againAtMs, (sinceMs ?? Infinity) + engine.settleMs);
  const notes = { absentSinceMs: sinceMs, phase: recovery.kind, trouble: undefined };
  await engine.change((change) => moveBatch(change, batch, { nextAtMs, notes }));
}

/** Looks for a batch that was given up on, in case the provider was only slow to list it. */
export async function watchForTwin(engine: Engine, batch: Batch): Promise<void> {
  const recovery = await lookUp(engine, await engine.connection(batch.spec.lane), batch);
  const remoteIds = recovery.kind === "found" ? recovery.remoteIds : [];
  await engine.change(async (change) => {
    if (remoteIds.length === 0 && !batch.notes.lastLook) {
      await moveBatch(change, batch, {
        nextAtMs: engine.after(Math.max(engine.settleMs, 1000)),
        notes: { trouble: undefined },
      });
    } else if (await endWatch(change, batch, remoteIds.length === 0)) await adoptTwins(change, batch, remoteIds);
  });
}

/** A twin takes over the upload, so it is removed only when there is none. */
async function endWatch(change: Change, batch: Batch, removeUpload: boolean): Promise<boolean> {
  const move = {
    state: "released" as const,
    nextAtMs: removeUpload ? AT_ONCE : undefined,
    notes: { trouble: undefined },
  };
  if (!(await moveBatch(change, batch, move))) return false;
  await wakeJob(change, batch.job);
  return true;
}

function lookUp(engine: Engine, connection: Connection, batch: Batch): Promise<Recovery> {
  return connection.recover(sentBatch(batch), (remoteId) => isKnownRemote(engine.ledger.db, remoteId));
}

async function replay(
  engine: Engine,
  connection: Connection,
  batch: Batch,
  job: JobRecord,
  withinMs: number,
): Promise<void> {
  // If the first create never arrived, a second would start the very work that was cancelled.
  if (job.cancelled)
    throw blocked(
      "outcome_unknown",
      "Its create went unanswered, and only sending it again can show whether it arrived.",
    );
  if (engine.now() - (batch.submittedAtMs ?? 0) > withinMs) {
    throw blocked(
      "outcome_unknown",
      `A create of ${batch.requests} requests went unanswered so long ago that the provider may have forgotten its key.`,
    );
  }
  try {
    await send(engine, connection, batch, job);
  } catch (error) {
    if (error instanceof Withheld) return;
    const refusal = error instanceof Refused ? error.refusal : undefined;
    // A call that was turned away at the door, or for want of funds, says nothing of the first one.
    if (refusal?.code === "out_of_credit" && batch.notes.parkedFor) {
      throw blocked(
        "outcome_unknown",
        "A create went unanswered, and its repeat is refused for want of funds. Add funds, and run again.",
      );
    }
    // Only a refusal of the bytes themselves shows that the first call, which had the same, was refused too.
    const isOfTheBytes =
      refusal?.kind === "bad_rows" ||
      refusal?.kind === "too_large" ||
      (refusal?.kind === "unexplained" && refusal.mayBeARow);
    if (!isOfTheBytes) throw error;
    await applyRefusal(engine, batch, refusal);
  }
}

async function abandon(engine: Engine, change: Change, batch: Batch): Promise<void> {
  const nextAtMs = engine.after(Math.max(engine.settleMs, 1000));
  if (!(await moveBatch(change, batch, { state: "abandoned", nextAtMs, notes: { trouble: undefined } }))) return;
  await abandonManifest(change, batch.id, UNRUN);
  await updateQueueLimits(change, batch.queue, (was) => afterStrike(was, 10, batch.id, change.revision));
  await recordEvent(
    change,
    batch.job,
    "create_absent",
    `The unanswered create made no batch. Its ${batch.requests} requests go again.`,
  );
  await wakeJob(change, batch.job);
}

async function adoptTwins(change: Change, batch: Batch, remoteIds: string[]): Promise<void> {
  for (const remoteId of remoteIds) {
    if (await isKnownRemote(change.db, remoteId)) continue;
    const id = await nextRevision(change.db);
    await insertManifest(change, { ...(await manifestContents(change.db, batch.id)), id, twin: true });
    const notes = { prepared: batch.notes.prepared, account: batch.notes.account, admitted: true };
    await insertBatch(change, {
      ...batch,
      id,
      remoteId,
      state: "accepted",
      twin: true,
      cancelling: true,
      pilot: false,
      notes,
    });
    const message = `A create of ${batch.requests} requests made a second batch, ${remoteId}. It is being cancelled, and what it cost is counted.`;
    await recordEvent(change, batch.job, "twin", message);
  }
}
