import { setImmediate, setTimeout } from "node:timers/promises";
import { MAX_CALLS_AT_ONCE } from "../../cost/live-outlook.ts";
import { isFree } from "../../cost/prices.ts";
import type { Batch, BatchSpec, LiveSpec } from "../../ledger/batches/batch.ts";
import { findBatch, moveBatch } from "../../ledger/batches/batches.ts";
import type { LivePace } from "../../ledger/batches/queues.ts";
import { journalReplies } from "../../ledger/batches/replies.ts";
import { findJob } from "../../ledger/jobs/jobs.ts";
import { AT_ONCE } from "../../ledger/ledger.ts";
import type { Connection, LiveReply } from "../../providers/connection.ts";
import type { Refusal } from "../../providers/refusal.ts";
import { requestId } from "../../providers/request-id.ts";
import { mayBeSent } from "../batch/submit-batch.ts";
import type { Engine } from "../engine.ts";
import type { Call, Pacer } from "./pacer.ts";

/** A batch does not hold its rows through a longer wait. It settles, and the job sleeps. */
export const LONGEST_WAIT_MS = 10_000;
/** A batch begins no call after this, so that a slow model's answers show, and go on to later steps. */
const LONGEST_SENDING_MS = 60_000;
const MAX_REFUSED = 500;
const MAX_LOST = 32;
/** Commits take up no more than a fifth of the time, unless the disk is very slow. */
const [REST_PER_COMMIT, LONGEST_REST_MS] = [4, 100];
/** How long a stop waits for replies that are paid for. */
export const LIVE_GRACE_MS = 120_000;

/** What a batch's calls came to, beyond its journal. */
export interface LiveOutcome {
  /** The lines that are not in the journal. */
  lines: Buffer[];
  /** The slots that the provider turned away. */
  refusals: Map<number, Refusal>;
  /** What became of the first call that was lost. */
  lostBecause: string | undefined;
  /** Absent when nothing was answered. */
  pace: LivePace | undefined;
}

/**
 * Makes the calls of a batch that is `submitting`, in order. One commit says which calls are about to leave, and
 * journals the replies that have come. So whoever finds the batch after a crash knows of each request that it was
 * answered, or never left, or was in flight.
 */
export class LiveCalls {
  /** As it was last committed. Absent once someone else has taken it over. */
  batch: Batch | undefined;
  readonly #engine: Engine;
  readonly #connection: Connection;
  readonly #pacer: Pacer;
  readonly #spec: BatchSpec;
  readonly #token: string;
  readonly #refusals = new Map<number, Refusal>();
  #lines: Buffer[] = [];
  #begun = 0;
  #inFlight = 0;
  #answered = 0;
  #lost = 0;
  #lostBecause: string | undefined;
  #mustStop = false;
  #totalCallMs = 0;
  #startedMs = 0;
  #restUntilMs = 0;
  #wake: (() => void) | undefined;
  #hasNews = false;

  constructor(engine: Engine, connection: Connection, pacer: Pacer, batch: Batch) {
    this.batch = batch;
    this.#engine = engine;
    this.#connection = connection;
    this.#pacer = pacer;
    this.#spec = batch.spec;
    this.#token = batch.token;
  }

  /** Returns once every call has left, or no more will. The caller has the pacer's turn. */
  async send(bodies: Buffer[]): Promise<void> {
    const engine = this.#engine;
    this.#startedMs = engine.now();
    this.#pacer.onRoom = this.#notify;
    try {
      while (this.#begun < bodies.length && !this.#mustStop && !engine.isStopping) {
        this.#hasNews = false;
        const nowMs = engine.now();
        const { calls, waitMs } = this.#pacer.room(nowMs, liveSpecOf(this.#spec));
        if (waitMs > LONGEST_WAIT_MS || (this.#begun > 0 && nowMs - this.#startedMs > LONGEST_SENDING_MS)) return;
        const count = Math.min(calls, bodies.length - this.#begun);
        if ((count > 0 || this.#lines.length > 0) && !(await this.#commit(count))) return;
        // A stop that came during the commit waits only for the calls that were out, so these are taken back.
        if (engine.isStopping) return void (await this.#commit(0));
        if (count > 0)
          for (const call of this.#pacer.depart(count, nowMs)) this.#call(call, bodies[this.#begun] as Buffer);
        if (this.#begun < bodies.length) await this.#wait(waitMs);
      }
    } finally {
      this.#pacer.onRoom = undefined;
    }
  }

  /** Journals the replies as they come, until the last. It waits for that one whatever goes wrong. */
  async drain(): Promise<void> {
    let isJournalling = true;
    while (this.#inFlight > 0) {
      await this.#wait(0);
      this.#hasNews = false;
      if (isJournalling && this.#inFlight > 0 && this.#lines.length > 0)
        // What cannot be journalled is still in memory, and settling meets the fault again if it lasts.
        await this.#commit(0).catch(() => (isJournalling = false));
    }
  }

  outcome(nowMs: number): LiveOutcome {
    const answered = this.#answered;
    const pace = {
      callMs: this.#totalCallMs / answered,
      callsPerMs: answered / Math.max(1, nowMs - this.#startedMs),
      wasLimited: [...this.#refusals.values()].some(({ kind }) => kind === "wait"),
      refillsPerMs: this.#pacer.refillsPerMs,
    };
    return {
      lines: this.#lines,
      refusals: this.#refusals,
      lostBecause: this.#lostBecause,
      pace: answered > 0 ? pace : undefined,
    };
  }

  /** Returns whether `count` more calls may leave. */
  async #commit(count: number): Promise<boolean> {
    const { batch } = this;
    if (!batch) return false;
    const startedMs = performance.now();
    const lines = [...this.#lines];
    const [refusal] = this.#answered === 0 ? this.#refusals.values() : [];
    const notes = { refused: [...this.#refusals.keys()], finished: this.#answered, phase: refusal?.message };
    const [moved, mayLeave] = await this.#engine.change(async (change) => {
      const current = await findBatch(change.db, batch.id);
      const isWanted =
        count === 0 || (current !== undefined && mayBeSent(current, await findJob(change.db, batch.job)));
      const begun = this.#begun + (isWanted ? count : 0);
      const kept = await moveBatch(change, batch, { nextAtMs: AT_ONCE, notes: { ...notes, begun } });
      if (kept && lines.length > 0) await journalReplies(change, kept, Buffer.concat(lines));
      return [kept, kept !== undefined && isWanted] as const;
    });
    this.batch = moved;
    this.#lines = this.#lines.slice(lines.length);
    this.#restUntilMs =
      performance.now() + Math.min(LONGEST_REST_MS, REST_PER_COMMIT * (performance.now() - startedMs));
    return mayLeave;
  }

  #call(call: Call, body: Buffer): void {
    const slot = this.#begun++;
    this.#inFlight++;
    const { lane, price } = this.#spec;
    const live = this.#connection.live as NonNullable<Connection["live"]>;
    const replied = live({ id: requestId(this.#token, slot), lane, body, isFlex: this.#spec.calls?.isFlex ?? false });
    void (isFree(price) ? replied : this.#engine.spend(replied, LIVE_GRACE_MS)).then((reply) => {
      this.#inFlight--;
      this.#take(slot, reply, performance.now() - call.startedMs);
      this.#pacer.arrive(call, reply);
      this.#notify();
    });
  }

  #take(slot: number, reply: LiveReply, tookMs: number): void {
    if (reply.kind === "lost") {
      this.#lostBecause ??= reply.message;
      this.#mustStop ||= ++this.#lost >= MAX_LOST;
    } else if (reply.kind === "refused") {
      const { kind, code } = reply.refusal;
      this.#refusals.set(slot, reply.refusal);
      this.#mustStop ||= kind === "blocked" || code === "unreachable" || this.#refusals.size >= MAX_REFUSED;
    } else {
      this.#lines.push(reply.line);
      if (reply.kind === "line") [this.#answered, this.#totalCallMs] = [this.#answered + 1, this.#totalCallMs + tookMs];
    }
  }

  readonly #notify = (): void => {
    this.#hasNews = true;
    this.#wake?.();
  };

  /** Until a call ends, or for `ms` if that is not 0. Replies that come together are then committed together. */
  async #wait(ms: number): Promise<void> {
    if (ms > 0 && this.#inFlight === 0) await this.#engine.clock.sleep(ms, this.#engine.signal);
    else if (!this.#hasNews) {
      await new Promise<void>((resolve) => {
        const timer = ms > 0 ? globalThis.setTimeout(resolve, ms) : undefined;
        this.#wake = () => resolve(clearTimeout(timer));
      });
    }
    const restMs = this.#inFlight > 0 ? this.#restUntilMs - performance.now() : 0;
    await (restMs >= 1 ? setTimeout(restMs) : setImmediate());
  }
}

export function liveSpecOf({ calls }: BatchSpec): LiveSpec {
  return calls ?? { mostAtOnce: MAX_CALLS_AT_ONCE, dearestMicroUsd: Infinity };
}
