import { answersKey } from "../../answers/answer-file.ts";
import { hasWaitedEnough } from "../../cost/mode.ts";
import { isFree } from "../../cost/prices.ts";
import type { Batch, BatchTally } from "../../ledger/batches/batch.ts";
import { moveBatch } from "../../ledger/batches/batches.ts";
import type { Verdict } from "../../ledger/batches/manifests.ts";
import { updateQueueLimits } from "../../ledger/batches/queues.ts";
import { journalledReplies, removeReplies } from "../../ledger/batches/replies.ts";
import { recordEvent } from "../../ledger/jobs/events.ts";
import { holdJob } from "../../ledger/jobs/jobs.ts";
import { AT_ONCE, type Change } from "../../ledger/ledger.ts";
import { type Refusal, Refused } from "../../providers/refusal.ts";
import { settleBatch, UNRUN } from "../batch/settle-batch.ts";
import { oneSentence, type SlotVerdicts } from "../batch/slot-verdicts.ts";
import { Collection } from "../collect/collection.ts";
import type { Engine } from "../engine.ts";
import { afterStrike, backoffMs } from "../pacing.ts";
import { type LiveOutcome, liveSpecOf } from "./live-calls.ts";

/** Closes a live batch, from its journal and what its sender still holds. No call to its model should leave for `waitMs`. */
export async function settleLive(engine: Engine, batch: Batch, outcome: LiveOutcome, waitMs: number): Promise<void> {
  const { db, blobs } = engine.ledger;
  const { spec, notes } = batch;
  const refusals = [...outcome.refusals.values()];
  const unreachable = refusals.find(({ code }) => code === "unreachable");
  if (unreachable && refusals.length === notes.begun) {
    // Nothing has left, so it is a batch that could not be sent, like any other.
    await engine.change((change) =>
      moveBatch(change, batch, {
        state: "prepared",
        nextAtMs: AT_ONCE,
        notes: { begun: 0, refused: undefined, phase: undefined },
      }),
    );
    throw new Refused(unreachable);
  }

  const connection = await engine.connection(spec.lane).catch(() => ({ redact: (text: string) => text }));
  const collection = await Collection.start(engine, connection, batch, UNRUN);
  try {
    async function* lines(): AsyncGenerator<Buffer> {
      yield* journalledReplies(db, batch.id);
      yield* outcome.lines;
    }
    await collection.read([lines()], true);
    if (collection.failure) throw collection.failure;
    const lost = judgeUnanswered(engine, batch, outcome, collection.verdicts);
    const tally = withLost(collection.tally(0), batch, lost);
    const { verdicts, outcomes } = collection.verdicts;
    const answers = collection.answered > 0 ? await collection.finish() : undefined;
    const isKept = await engine.change(async (change) => {
      const state = answers ? "collected" : "released";
      if (!(await settleBatch(change, batch, state, { verdicts, outcomes, answers }, tally))) return false;
      await removeReplies(change, batch.id);
      const block = refusals.find(({ kind }) => kind === "blocked") ?? collection.stops.get("blocked");
      await reactTo(engine, change, batch, { ...outcome, block, waitMs, ran: tally.done + tally.failed });
      return true;
    });
    if (!isKept && answers) await blobs.remove(answersKey(answers));
  } finally {
    await collection.discard();
    engine.downloads.delete(batch.id);
  }
}

/** Gives a verdict to each call that may have left and has no line. Returns how many of those may have been billed. */
function judgeUnanswered(
  engine: Engine,
  { notes, spec, requests }: Batch,
  outcome: LiveOutcome,
  verdicts: SlotVerdicts,
): number {
  const refused = new Set(notes.refused);
  const because = outcome.lostBecause && !engine.signal.aborted ? oneSentence(outcome.lostBecause) : undefined;
  const message = "The reply to this live call was lost, so it may have been billed. Only retry sends it again.";
  const unknown: Verdict = {
    outcome: "failed",
    code: "outcome_unknown",
    message: because ? `${message} ${because}` : message,
  };
  const ofFree: Verdict = because ? { outcome: "again", code: "no_reply", message: because } : UNRUN;
  let lost = 0;
  // Format 1 did not count what had left.
  for (let slot = 0; slot < (notes.begun ?? requests); slot++) {
    if (verdicts.at(slot)) continue;
    const refusal = outcome.refusals.get(slot);
    if (refusal && isOfRequest(refusal) && !spec.calls?.isUnasked)
      verdicts.set(slot, { outcome: "failed", code: refusal.code, message: refusal.message });
    if (refusal || refused.has(slot)) continue;
    verdicts.set(slot, isFree(spec.price) ? ofFree : unknown);
    if (!isFree(spec.price)) lost++;
  }
  return lost;
}

function isOfRequest({ kind }: Refusal): boolean {
  return kind !== "wait" && kind !== "blocked";
}

/** Lost calls count as spent, at what they reserved. They say nothing against the step, so they are not among its failures. */
function withLost(tally: BatchTally, { spec, reservedMicroUsd }: Batch, lost: number): BatchTally {
  if (lost === 0) return tally;
  // Answers with no bound may have taken more than their part of what was reserved.
  const leftMicroUsd = spec.isUnbounded ? reservedMicroUsd : Math.max(0, reservedMicroUsd - tally.costMicroUsd);
  const mostMicroUsd = Math.min(lost * liveSpecOf(spec).dearestMicroUsd, leftMicroUsd);
  return {
    ...tally,
    failed: tally.failed - lost,
    again: tally.again + lost,
    costMicroUsd: tally.costMicroUsd + mostMicroUsd,
    unpriced: tally.unpriced + (spec.isUnbounded || !spec.price ? lost : 0),
  };
}

interface Ending extends LiveOutcome {
  block: { code: string; message: string } | undefined;
  waitMs: number;
  ran: number;
}

async function reactTo(
  engine: Engine,
  change: Change,
  batch: Batch,
  { block, waitMs, ran, pace, refusals }: Ending,
): Promise<void> {
  const [first] = refusals.values();
  const isStruck = ran === 0 && refusals.size > 0 && !block;
  const queueLimits = await updateQueueLimits(change, batch.queue, (was) => {
    const now = isStruck
      ? afterStrike(was, 1, batch.id, change.revision)
      : { ...was, strikes: ran > 0 ? undefined : was.strikes };
    const backoff = isStruck ? engine.after(backoffMs(now.strikes ?? 1, 250, 30 * 60_000)) : 0;
    return {
      ...now,
      pace: pace ?? was.pace,
      refusedWith: isStruck ? first?.message : undefined,
      blockedUntilMs: Math.max(backoff, waitMs && change.nowMs + waitMs) || undefined,
    };
  });

  const why =
    block ?? [...refusals.values()].find(isOfRequest) ?? (isStruck && hasWaitedEnough(queueLimits) ? first : undefined);
  if (why && batch.spec.calls?.isUnasked) {
    await updateQueueLimits(change, batch.queue, (was) => ({
      ...was,
      refusedAt: change.revision,
      strikes: undefined,
      blockedUntilMs: undefined,
    }));
    await recordEvent(
      change,
      batch.job,
      "live_refused",
      `Live calls were refused, so those rows go in Batch: ${oneSentence(why.message)}`,
    );
  } else if (block) await holdJob(change, batch.job, block.code, oneSentence(block.message));
}
