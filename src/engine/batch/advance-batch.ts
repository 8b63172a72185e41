import { DamagedBlob } from "../../blobs/damaged-blob.ts";
import { type Batch, UNSENT_STATES } from "../../ledger/batches/batch.ts";
import { findBatch, moveBatch } from "../../ledger/batches/batches.ts";
import { Outage } from "../../ledger/drivers/outage.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import { findJob, wakeJob } from "../../ledger/jobs/jobs.ts";
import { collectBatch } from "../collect/collect-batch.ts";
import type { Engine } from "../engine.ts";
import { recoverLive, sendLive } from "../live/send-live.ts";
import { keptKey } from "./outgoing-batch.ts";
import { recoverBatch, watchForTwin } from "./recover-batch.ts";
import { sentBatch } from "./sent-batch.ts";
import { releaseBatch, UNRUN } from "./settle-batch.ts";
import { mayBeSent, prepareBatch, submitBatch } from "./submit-batch.ts";
import { trackBatch } from "./track-batch.ts";
import { handleTrouble } from "./trouble.ts";

/**
 * Takes a batch's next task, if it is due. Safe to repeat, to run twice at once, and to kill at
 * any point. With `mayStart` false, as for another job's batch, one that is unsent is let go.
 */
export async function advanceBatch(engine: Engine, id: number, mayStart = true): Promise<void> {
  const { db } = engine.ledger;
  const batch = await findBatch(db, id);
  const job = batch && (await findJob(db, batch.job));
  if (!job || batch.nextAtMs === undefined || batch.nextAtMs > engine.now()) return;
  try {
    await act(engine, batch, job, mayStart);
  } catch (error) {
    if (engine.signal.aborted) return;
    if (error instanceof Outage || error instanceof DamagedBlob) throw error;
    // The task may have moved the batch on before it failed. If someone else has, the failure is moot.
    const current = await findBatch(db, id);
    const isOwn = current?.state === batch.state || (batch.state === "prepared" && current?.state === "submitting");
    if (current && isOwn) await handleTrouble(engine, current, job, error);
  }
}

async function act(engine: Engine, batch: Batch, job: JobRecord, mayStart: boolean): Promise<void> {
  if (UNSENT_STATES.includes(batch.state)) {
    if (!mayStart || !mayBeSent(batch, job)) await engine.change((change) => releaseBatch(change, batch, UNRUN));
    else if (batch.live) await sendLive(engine, batch, job);
    else await (batch.state === "planned" ? prepareBatch : submitBatch)(engine, batch, job);
    return;
  }
  switch (batch.state) {
    case "submitting":
      return batch.live ? recoverLive(engine, batch) : recoverBatch(engine, batch, job);
    case "abandoned":
      return watchForTwin(engine, batch);
    case "accepted":
      return trackBatch(engine, batch);
    case "ended":
      return collectBatch(engine, batch, job);
    default:
      return tidyUp(engine, batch);
  }
}

/** The batch is settled, so what was uploaded or kept for it is needed no more. */
async function tidyUp(engine: Engine, batch: Batch): Promise<void> {
  await engine.ledger.blobs.remove(keptKey(batch));
  await (await engine.connection(batch.spec.lane)).cleanup?.(sentBatch(batch));
  await engine.change(
    async (change) => (await moveBatch(change, batch, { nextAtMs: undefined })) && wakeJob(change, batch.job),
  );
}
