import { type Batch, NO_TALLY } from "../../ledger/batches/batch.ts";
import { updateQueueLimits } from "../../ledger/batches/queues.ts";
import { saveSetback } from "../../ledger/batches/setbacks.ts";
import { recordEvent } from "../../ledger/jobs/events.ts";
import { holdJob } from "../../ledger/jobs/jobs.ts";
import type { Change } from "../../ledger/ledger.ts";
import type { Refusal } from "../../providers/refusal.ts";
import type { Engine } from "../engine.ts";
import { afterRefusal, afterStrike, afterTooLarge, backoffMs, believed } from "../pacing.ts";
import { afterSetback, hasRunDespite, isExhausted, setbackAt } from "./setback.ts";
import { releaseBatch, settleBatch, UNRUN } from "./settle-batch.ts";
import { oneSentence, SlotVerdicts } from "./slot-verdicts.ts";

/** Under the least that web servers take by default, a request that is called too large is not believed to be. */
const PLAUSIBLE_LIMIT_BYTES = 1_000_000;

/** Closes a batch of which the provider ran nothing, and acts on its reason. */
export function applyRefusal(engine: Engine, batch: Batch, refusal: Refusal): Promise<void> {
  const { code } = refusal;
  const message = oneSentence(refusal.message);
  return engine.change(async (change) => {
    if (!(await settle(engine, change, batch, { ...refusal, message }))) return;
    if (refusal.kind === "blocked") await holdJob(change, batch.job, code, message);
    else await recordEvent(change, batch.job, code, `A batch of ${batch.requests} was refused, at no cost: ${message}`);
  });
}

async function settle(engine: Engine, change: Change, batch: Batch, refusal: Refusal): Promise<boolean> {
  const { code, message } = refusal;
  const fail = (): Promise<boolean> => releaseBatch(change, batch, { outcome: "failed", code, message });
  switch (refusal.kind) {
    case "rejected":
    case "unexplained":
      return setBack(engine, change, batch, refusal);
    case "gone":
      return setBack(engine, change, batch, { kind: "unexplained", code, message });
    case "blocked":
      return releaseBatch(change, batch, UNRUN);
    case "too_large":
      if (batch.requests === 1) {
        const isOver = batch.spec.bytes > (refusal.limitBytes ?? PLAUSIBLE_LIMIT_BYTES);
        return isOver
          ? fail()
          : setBack(engine, change, batch, { kind: "unexplained", mayBeARow: true, code, message });
      }
      await updateQueueLimits(change, batch.queue, (was) =>
        afterTooLarge(believed(was, change.nowMs), batch.spec.bytes, refusal.limitBytes, change.nowMs),
      );
      return releaseBatch(change, batch, UNRUN);
    case "bad_rows": {
      const named = refusal.rows.filter(({ slot }) => Number.isInteger(slot) && slot >= 0 && slot < batch.requests);
      if (named.length === 0)
        return batch.requests === 1 ? fail() : releaseBatch(change, batch, { outcome: "suspect", code, message });
      const verdicts = new SlotVerdicts(batch.requests, UNRUN);
      for (const { slot, ...fault } of named) verdicts.set(slot, { outcome: "failed", ...fault });
      return settleBatch(change, batch, "released", verdicts, { ...NO_TALLY, failed: verdicts.count("failed") });
    }
    case "queue_full":
    case "wait": {
      const limit = refusal.kind === "queue_full" ? refusal.limit : undefined;
      if (batch.requests === 1 && limit && batch.queueLoad > limit) return fail();
      await updateQueueLimits(change, batch.queue, (stored) => {
        const was = believed(stored, change.nowMs);
        const load = { ahead: batch.notes.queuedAhead ?? 0, batch: batch.queueLoad };
        const { queueLimits, mustWait } =
          refusal.kind === "wait" ? { queueLimits: was, mustWait: true } : afterRefusal(was, load, limit, change.nowMs);
        if (!mustWait && !refusal.retryAfterMs) return queueLimits;
        const struck = afterStrike(queueLimits, 1, batch.id, change.revision);
        return {
          ...struck,
          blockedUntilMs: engine.after(backoffMs(struck.strikes ?? 1, 5000, 30 * 60_000), refusal.retryAfterMs),
        };
      });
      return releaseBatch(change, batch, UNRUN);
    }
  }
}

/**
 * For a refusal that names no row. It costs no row an attempt. Where a row may be the cause the batch is halved, and a
 * request fails only when it is refused alone by a provider that has run others of its route since it began to say so.
 */
async function setBack(
  engine: Engine,
  change: Change,
  batch: Batch,
  refusal: Refusal & { kind: "rejected" | "unexplained" },
): Promise<boolean> {
  const { code, message } = refusal;
  const was = await setbackAt(change.db, batch.definition, batch.id, change.nowMs);
  const isSuspect = was !== undefined && refusal.kind === "unexplained" && refusal.mayBeARow;
  const outcome = batch.requests === 1 && hasRunDespite(was, message) ? "failed" : "suspect";
  if (!(await releaseBatch(change, batch, isSuspect ? { outcome, code, message } : UNRUN))) return false;
  const setback = afterSetback(engine, change, was, batch, refusal);
  await saveSetback(change, batch.definition, setback);
  // No size was taken, so the next run is not held to the last one tried.
  if (isExhausted(setback)) await updateQueueLimits(change, batch.queue, (held) => ({ ...held, maxBytes: undefined }));
  return true;
}
