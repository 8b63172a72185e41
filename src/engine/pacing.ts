import type { QueueLimits } from "../ledger/batches/queues.ts";
import type { Lane, Limits } from "../providers/adapter.ts";

const MINUTE_MS = 60_000;
const FORGET_AFTER_MS = 24 * 60 * MINUTE_MS;
/** Our count of tokens is an estimate, so a little of the stated limit is left unused. */
const SHARE_OF_STATED = 0.97;
/** One slow batch then holds this share of the room and no more. */
export const BATCHES_PER_LIMIT = 8;
/** A job pauses at this many. A refusal of an empty queue is 1, so with the backoff that is about two days. */
export const MAX_STRIKES = 100;

export function queueKey({ provider, host, model }: Lane, limits: Limits): string {
  return JSON.stringify(limits.queueCounts === "tokens" ? [provider, host, model] : [provider, host]);
}

/** What is still believed at `nowMs`. */
export function believed(queueLimits: QueueLimits, nowMs: number): QueueLimits {
  if (queueLimits.expiresAtMs === undefined || nowMs < queueLimits.expiresAtMs) return queueLimits;
  return { blockedUntilMs: queueLimits.blockedUntilMs, strikes: queueLimits.strikes, struckAt: queueLimits.struckAt };
}

export interface Load {
  /** What the queue held when the batch was sent. */
  ahead: number;
  batch: number;
}

/** Returns what to believe after a refusal, and whether only time, and not a batch's end, can make room. */
export function afterRefusal(
  was: QueueLimits,
  { ahead, batch }: Load,
  named: number | undefined,
  nowMs: number,
): { queueLimits: QueueLimits; mustWait: boolean } {
  const load = ahead + batch;
  const stated = named ?? was.stated;
  const refusals = (was.refusals ?? 0) + 1;
  const learn = (limit: number | undefined, guessing: boolean, mustWait: boolean) => {
    const probeAtMs = nowMs + probeIntervalMs(refusals);
    return {
      queueLimits: { ...was, stated, limit, guessing, refusals, probeAtMs, expiresAtMs: nowMs + FORGET_AFTER_MS },
      mustWait,
    };
  };

  if (stated !== undefined && stated * SHARE_OF_STATED < Math.min(load, was.limit ?? Infinity)) {
    return learn(stated * SHARE_OF_STATED, false, false);
  }
  // It was packed before the present limit was learnt, and says nothing new.
  if (was.limit !== undefined && load > was.limit * 1.01 && was.limit >= 1)
    return { queueLimits: was, mustWait: false };
  // Far under the stated limit, or no more than an empty queue has taken before: size is not the cause.
  // With no stated limit that is only likely, so now and then a smaller batch is tried all the same.
  const isSmall =
    stated !== undefined
      ? load <= stated / 4
      : ahead === 0 && load <= (was.admitted ?? 0) && (was.strikes ?? 0) % 4 !== 2;
  if (isSmall) return learn(was.limit, was.guessing ?? false, true);
  if (ahead > 0) return learn(ahead + batch * 0.4, false, false);
  return learn(Math.max(1, load / (stated === undefined ? 4 : 2)), true, true);
}

/** A limit that was guessed doubles each time it holds. One that was measured is tested now and then. */
export function afterAdmission(was: QueueLimits, { ahead, batch }: Load, nowMs: number): QueueLimits {
  const load = ahead + batch;
  const queueLimits = {
    ...was,
    admitted: Math.max(was.admitted ?? 0, load),
    expiresAtMs: was.expiresAtMs ?? nowMs + FORGET_AFTER_MS,
  };
  if (was.limit === undefined || load < was.limit * (was.guessing ? 0.5 : 0.8)) return queueLimits;
  const most = was.stated === undefined ? Infinity : was.stated * SHARE_OF_STATED;
  if (was.guessing) return { ...queueLimits, limit: Math.min(most, load * 2), guessing: load * 2 < most };
  if (nowMs < (was.probeAtMs ?? 0)) return queueLimits;
  return {
    ...queueLimits,
    limit: Math.min(most, was.limit * 1.2),
    probeAtMs: nowMs + probeIntervalMs(was.refusals ?? 0),
  };
}

export function afterTooLarge(was: QueueLimits, bytes: number, named: number | undefined, nowMs: number): QueueLimits {
  const maxBytes = Math.min(
    was.maxBytes ?? Infinity,
    named !== undefined && named < bytes ? named : Math.floor(bytes / 2),
  );
  return { ...was, maxBytes, expiresAtMs: nowMs + FORGET_AFTER_MS };
}

/** Counts a round that achieved nothing. Batches packed before the last strike were part of that round. */
export function afterStrike(was: QueueLimits, weight: number, batchId: number, revision: number): QueueLimits {
  if (batchId < (was.struckAt ?? 0)) return was;
  return { ...was, strikes: (was.strikes ?? 0) + weight, struckAt: revision };
}

export function backoffMs(failures: number, firstMs: number, mostMs: number): number {
  return Math.min(mostMs, firstMs * 2 ** Math.min(failures - 1, 30));
}

/**
 * Quick at first, since a refusal shows within moments, and then a small share of the time so far. Each of many
 * `openBatches` is polled less often than one alone.
 */
export function pollIntervalMs(ageMs: number, openBatches = Infinity): number {
  const amongMany = Math.max(100, Math.min(ageMs / 2, 5000), Math.min(ageMs / 20, 2 * MINUTE_MS));
  return Math.min(amongMany, Math.max(400, ageMs / 40) * openBatches);
}

function probeIntervalMs(refusals: number): number {
  return backoffMs(refusals, 10 * MINUTE_MS, FORGET_AFTER_MS);
}
