import { answersKey } from "../../answers/answer-file.ts";
import type { Batch } from "../../ledger/batches/batch.ts";
import { findBatch, moveBatch } from "../../ledger/batches/batches.ts";
import type { Verdict } from "../../ledger/batches/manifests.ts";
import { updateQueueLimits } from "../../ledger/batches/queues.ts";
import { recordEvent } from "../../ledger/jobs/events.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import { holdJob } from "../../ledger/jobs/jobs.ts";
import type { Change } from "../../ledger/ledger.ts";
import { plural } from "../../problems/format-amounts.ts";
import { Refused } from "../../providers/refusal.ts";
import { applyRefusal } from "../batch/apply-refusal.ts";
import { sentBatch } from "../batch/sent-batch.ts";
import { noteRun } from "../batch/setback.ts";
import { settleBatch, UNRUN } from "../batch/settle-batch.ts";
import { blocked, isGivenUpOn } from "../batch/trouble.ts";
import type { Engine } from "../engine.ts";
import { afterStrike, backoffMs } from "../pacing.ts";
import { Collection } from "./collection.ts";
import { type Ended, judgeMissingLines } from "./missing-lines.ts";

const MISSING: Verdict = {
  outcome: "again",
  code: "no_result",
  message: "The provider's results had no line for this request.",
};

export async function collectBatch(engine: Engine, batch: Batch, job: JobRecord): Promise<void> {
  const connection = await engine.connection(batch.spec.lane);
  const [sent, remoteId] = [sentBatch(batch), batch.remoteId as string];
  let ended = batch.notes.ended as Ended;
  if (batch.notes.trouble || batch.notes.shortLooks || batch.notes.parkedFor) {
    // What the provider said of its files may have been wrong, or may have changed.
    const progress = await connection.poll(sent, remoteId);
    if (progress.state === "ended") ended = progress;
    else if (progress.state === "running") {
      await engine.change((change) => moveBatch(change, batch, { state: "accepted", nextAtMs: engine.after(5000) }));
      return;
    }
  }

  const unanswered = ended.how === "completed" && !ended.refusal ? MISSING : UNRUN;
  const collection = await Collection.start(engine, connection, batch, unanswered);
  try {
    const mayGiveUp = isGivenUpOn(batch, job);
    await collection.read(connection.results(sent, remoteId, ended.files), mayGiveUp);
    if (ended.refusal && !ended.succeeded && isEmptyAgain(batch, collection))
      return await applyRefusal(engine, batch, ended.refusal);
    // What could not be read does not matter once every request has its line.
    if (
      collection.failure &&
      collection.answered < batch.requests &&
      !(mayGiveUp && (batch.notes.trouble?.count ?? 0) >= 2)
    )
      throw collection.failure;
    const { count = 0, lines, sinceMs = engine.now() } = batch.notes.shortLooks ?? {};
    const { answered, ran } = collection;
    const look = {
      answered,
      ran,
      number: count + 1,
      answeredBefore: lines,
      hasSettled: engine.now() - sinceMs >= engine.settleMs,
    };
    const next = collection.failure ? "keep" : judgeMissingLines(batch, ended, look);
    if (next === "ask" && !mayGiveUp) {
      throw blocked(
        "batch_not_found",
        `${remoteId} has ended, but the provider shows results for only ${answered} of its ${batch.requests} requests. Run again later.`,
      );
    }
    if (next === "look again") {
      const notes = { ended, trouble: undefined, shortLooks: { count: look.number, lines: answered, sinceMs } };
      await engine.change((change) =>
        moveBatch(change, batch, { nextAtMs: engine.after(backoffMs(look.number, 2000, 60_000)), notes }),
      );
      return;
    }
    if (ended.how === "cancelled" && collection.answered < batch.requests) collection.stops.set("cancelled", MISSING);
    await keep(engine, batch, collection, ended.succeeded);
  } finally {
    await collection.discard();
  }
}

/** Whether the files of a batch are empty or gone, and an earlier look found no more. */
function isEmptyAgain({ notes }: Batch, { answered, failure }: Collection): boolean {
  if (answered > 0) return false;
  if (!failure) return notes.shortLooks?.lines === 0;
  return failure instanceof Refused && failure.refusal.kind === "gone" && notes.trouble?.isGone === true;
}

async function keep(engine: Engine, batch: Batch, collection: Collection, succeeded = 0): Promise<void> {
  const answers = await collection.finish();
  const { verdicts, outcomes } = collection.verdicts;
  const tally = collection.tally(succeeded);
  const isKept = await engine.change(async (change) => {
    // The answers are good whoever else has looked at the batch, so long as no one has settled it.
    const current = await findBatch(change.db, batch.id);
    if (current?.state !== batch.state) return false;
    await settleBatch(change, current, "collected", { verdicts, outcomes, answers }, tally);
    if (!batch.twin) await reactTo(engine, change, current, collection, tally.done + tally.failed + tally.again);
    return true;
  });
  if (!isKept) await engine.ledger.blobs.remove(answersKey(answers));
  engine.downloads.delete(batch.id);
}

async function reactTo(
  engine: Engine,
  change: Change,
  batch: Batch,
  collection: Collection,
  ran: number,
): Promise<void> {
  const block = collection.stops.get("blocked");
  if (block) await holdJob(change, batch.job, block.code, block.message);
  if (collection.stops.has("cancelled") && !batch.cancelling) {
    const message = `Someone cancelled ${batch.remoteId} at the provider. Run the job again to send its unfinished rows.`;
    await holdJob(change, batch.job, "cancelled_at_provider", message);
  }
  if (ran < batch.requests && collection.stops.size === 0) {
    const message = `${batch.requests - ran} of the ${batch.requests} requests in ${batch.remoteId} were not run, and go again.`;
    await recordEvent(
      change,
      batch.job,
      "batch_unfinished",
      `${message} ${batch.notes.ended?.refusal?.message ?? ""}`.trim(),
    );
  }
  if (collection.strays > 0) {
    await recordEvent(
      change,
      batch.job,
      "stray_lines",
      `Left out ${plural(collection.strays, "line")} of ${batch.remoteId} that named none of its requests.`,
    );
  }
  if (collection.ran > 0) await noteRun(change, batch);
  await updateQueueLimits(change, batch.queue, (was) => {
    if (ran > 0) return { ...was, strikes: undefined };
    if (collection.stops.size > 0) return was;
    const struck = afterStrike(was, 10, batch.id, change.revision);
    return { ...struck, blockedUntilMs: engine.after(backoffMs((struck.strikes ?? 10) / 10, 10_000, 30 * 60_000)) };
  });
}
