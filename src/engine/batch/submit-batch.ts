import type { Batch } from "../../ledger/batches/batch.ts";
import { findBatch, moveBatch } from "../../ledger/batches/batches.ts";
import { readQueueLimits } from "../../ledger/batches/queues.ts";
import { queueTotals } from "../../ledger/batches/totals.ts";
import { recordEvent } from "../../ledger/jobs/events.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import { findJob, wakeJob } from "../../ledger/jobs/jobs.ts";
import { AT_ONCE, type Change } from "../../ledger/ledger.ts";
import type { Plan } from "../../plan/plan.ts";
import { adapterFor } from "../../providers/adapter-for.ts";
import type { Connection, LastCheck, OutgoingBatch } from "../../providers/connection.ts";
import { Refused, UnknownReply } from "../../providers/refusal.ts";
import type { Engine } from "../engine.ts";
import { believed } from "../pacing.ts";
import { applyRefusal } from "./apply-refusal.ts";
import { outgoingBatch } from "./outgoing-batch.ts";
import { releaseBatch, UNRUN } from "./settle-batch.ts";

/** A process that takes longer than this over its last check may have been frozen, and replaced. */
const MAX_CHECK_MS = 3000;

/** The last check failed, so the call was never completed and cannot have been billed. */
export class Withheld extends Error {}

/** Whether an unsent batch is still wanted on the settings that it was packed on. */
export function mayBeSent(batch: Batch, job: JobRecord | undefined): job is JobRecord {
  return job?.state === "running" && !job.cancelled && job.reason === "" && batch.id > job.started && !batch.cancelling;
}

export async function planOf(engine: Engine, batch: Batch, job: JobRecord): Promise<Plan> {
  // Positions mean nothing in another plan.
  if (batch.id < job.started) throw new Withheld();
  return (await engine.selection(job)).plan;
}

function outgoing(engine: Engine, batch: Batch, job: JobRecord): OutgoingBatch {
  return outgoingBatch(engine, batch, () => planOf(engine, batch, job));
}

export async function prepareBatch(engine: Engine, batch: Batch, job: JobRecord): Promise<void> {
  const connection = await engine.connection(batch.spec.lane);
  const prepared = await connection.prepare(outgoing(engine, batch, job));
  await engine.change(async (change) => {
    // Whatever happened to the batch meanwhile, the upload is recorded, so that it is removed again.
    const current = await findBatch(change.db, batch.id);
    if (current?.state !== "planned") return;
    const notes = { prepared, account: connection.account, trouble: undefined };
    await moveBatch(change, current, { state: "prepared", nextAtMs: AT_ONCE, notes });
  });
}

export async function submitBatch(engine: Engine, unsent: Batch, job: JobRecord): Promise<void> {
  const connection = await engine.connection(unsent.spec.lane);
  if (engine.isStopping) return;
  const batch = await engine.change((change) => commitToSend(engine, change, unsent, connection.account));
  if (!batch) return;
  try {
    await send(engine, connection, batch, job);
  } catch (error) {
    if (error instanceof Withheld) await engine.change((change) => releaseBatch(change, batch, UNRUN));
    else if (error instanceof Refused && error.refusal.kind === "wait") {
      await engine.change((change) => moveBatch(change, batch, { state: "prepared", nextAtMs: AT_ONCE }));
      throw error;
    } else if (error instanceof Refused) await applyRefusal(engine, batch, error.refusal);
    else {
      if (!(error instanceof UnknownReply)) {
        const message = `The reply to a create of ${batch.requests} requests was lost. The batch is looked up, not sent again.`;
        await engine.change((change) => recordEvent(change, batch.job, "create_unanswered", message));
      }
      throw error;
    }
  }
}

/** The call that spends, for a batch that is durably `submitting`. */
export async function send(engine: Engine, connection: Connection, batch: Batch, job: JobRecord): Promise<void> {
  const lastCheck: LastCheck = async () => {
    const startedMs = Date.now();
    const { db } = engine.ledger;
    const [current, owner] = await Promise.all([findBatch(db, batch.id), findJob(db, batch.job)]).catch(() => []);
    const isOurs = current?.version === batch.version && owner?.cancelled === false;
    if (!isOurs || engine.isStopping || Date.now() - startedMs > MAX_CHECK_MS) throw new Withheld();
  };
  const request = outgoing(engine, batch, job);

  const remoteId = await engine.spend(connection.create(request, batch.notes.prepared ?? null, lastCheck));
  await engine.change(async (change) => {
    // The id is proof, whoever has looked at the batch since. If it was given up on, its watch will find it.
    const current = await findBatch(change.db, batch.id);
    if (current?.state === "submitting") await acceptBatch(change, current, remoteId, connection.account);
  });
}

export async function acceptBatch(change: Change, batch: Batch, remoteId: string, account: string): Promise<boolean> {
  const notes = { account, trouble: undefined, absentSinceMs: undefined };
  if (!(await moveBatch(change, batch, { state: "accepted", remoteId, nextAtMs: AT_ONCE, notes }))) return false;
  await wakeJob(change, batch.job);
  return true;
}

/** Commits `submitting`, unless something has changed since the batch was packed that forbids it. */
export async function commitToSend(
  engine: Engine,
  change: Change,
  batch: Batch,
  account: string,
): Promise<Batch | undefined> {
  const { db, nowMs } = change;
  const queueLimits = believed(await readQueueLimits(db, batch.queue), nowMs);
  const { load: queuedAhead } = await queueTotals(db, batch.queue, ["submitting", "accepted"]);
  const isOverLimit =
    batch.requests > 1 &&
    (queuedAhead + batch.queueLoad > (queueLimits.limit ?? Infinity) * 1.01 ||
      batch.spec.bytes > (queueLimits.maxBytes ?? Infinity));
  const isForAnotherAccount = !batch.live && batch.notes.account !== account;
  if (!mayBeSent(batch, await findJob(db, batch.job)) || isOverLimit || isForAnotherAccount) {
    await releaseBatch(change, batch, UNRUN);
    return undefined;
  }
  const { maxUnresolvedCreates = Infinity } = adapterFor(batch.spec.lane.provider).limits(batch.spec.lane);
  const mustWait = !batch.live && (await queueTotals(db, batch.queue, ["submitting"])).batches >= maxUnresolvedCreates;
  if (mustWait || nowMs < (queueLimits.blockedUntilMs ?? 0)) {
    const waitMs = Math.min(60_000, Math.max(50, (nowMs - batch.stateSinceMs) / 4));
    await moveBatch(change, batch, { nextAtMs: mustWait ? engine.after(waitMs) : queueLimits.blockedUntilMs });
    // The create in the way may be that of a job which no one drives. This job then looks it up.
    if (mustWait) await wakeJob(change, batch.job);
    return undefined;
  }
  // The next live batch is claimed while this one is sent.
  if (batch.live) await wakeJob(change, batch.job);
  const notes = { account, queuedAhead, begun: batch.live ? 0 : undefined };
  return moveBatch(change, batch, { state: "submitting", submittedAtMs: nowMs, nextAtMs: AT_ONCE, notes });
}
