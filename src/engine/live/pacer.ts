import { MAX_CALLS_AT_ONCE } from "../../cost/live-outlook.ts";
import { LIVE_PILOT_REQUESTS } from "../../cost/pilot.ts";
import type { LiveSpec } from "../../ledger/batches/batch.ts";
import type { Limits } from "../../providers/adapter.ts";
import type { LiveReply } from "../../providers/connection.ts";
import { Turns } from "../../threads/turns.ts";
import { backoffMs } from "../pacing.ts";
import { Buckets, type Departure } from "./buckets.ts";
import { SmallServer } from "./small-server.ts";

/** A pilot goes all at once. */
const FIRST_AT_ONCE = LIVE_PILOT_REQUESTS;
const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [50, 5 * 60_000];
/** So many faults with no answer between them are an outage, which would use up every row's tries in seconds. */
const OUTAGE_FAULTS = 5;
/** A limit on calls at once is tested again after this many times the pause that a test costs, and twice that the next time. */
const PAUSES_PER_HOLD = 20;
const [SHORTEST_HOLD_MS, LONGEST_HOLD_MS] = [5000, 10 * 60_000];

export interface Call extends Departure {
  /** On a clock that is never set, and never virtual. */
  startedMs: number;
  /** How many were allowed at once, if that many were out. */
  level: number | undefined;
}

/**
 * Decides when the live calls to one model leave this process. Each answer allows one more at once, until the provider
 * refuses some. Limits that its replies state are kept to without being hit.
 */
export class Pacer {
  /** Batches take turns to send, so that the oldest ends first. */
  readonly turns = new Turns();
  /** For the batch whose turn it is: called when a call of any batch has ended. */
  onRoom: (() => void) | undefined;
  readonly #buckets = new Buckets();
  readonly #small: SmallServer | undefined;
  #atOnce = FIRST_AT_ONCE;
  #inFlight = 0;
  /** How many were out just after the latest had left. */
  #peak = 0;
  #departed = 0;
  /** Refusals of the calls up to this one belong to the latest round. */
  #roundEnd = 0;
  #roundsInARow = 0;
  #faultsInARow = 0;
  /** What the latest round asks for, until `room` next reads the clock. */
  #pauseMs: number | undefined;
  #pausedUntilMs = 0;
  /** Whether the latest round has yet to be compared with the one before, and the level that that one left. */
  #isRoundOpen = false;
  #lastLevel = 0;
  #lastPauseMs = 0;
  #holdMs = 0;
  #isHolding = false;
  #heldUntilMs = 0;

  constructor({ mayBeSmall }: Limits) {
    this.#small = mayBeSmall ? new SmallServer() : undefined;
  }

  get refillsPerMs(): Record<string, number> {
    return this.#buckets.refillsPerMs;
  }

  /** How many calls may leave now. If none, `waitMs` is how long until one may, or 0 when that takes a reply. */
  room(nowMs: number, { mostAtOnce, isExact }: LiveSpec): { calls: number; waitMs: number } {
    if (this.#pauseMs !== undefined) this.#pausedUntilMs = Math.max(this.#pausedUntilMs, nowMs + this.#pauseMs);
    this.#pauseMs = undefined;
    if (nowMs < this.#pausedUntilMs) return { calls: 0, waitMs: this.#pausedUntilMs - nowMs };
    if (this.#isRoundOpen) this.#closeRound(nowMs);
    this.#isHolding = nowMs < this.#heldUntilMs;

    const { calls, waitMs } = this.#buckets.room(nowMs, this.#departed);
    // A user who names a number knows their server.
    const found = (isExact ? undefined : this.#small?.atOnce) ?? Infinity;
    const atOnce = Math.max(1, Math.min(this.#atOnce, mostAtOnce, found));
    return {
      calls: Math.max(0, Math.min(calls, atOnce - this.#inFlight)),
      waitMs: calls > 0 ? 0 : Math.max(1, waitMs),
    };
  }

  /** For calls that leave together. */
  depart(count: number, nowMs: number): Call[] {
    this.#inFlight += count;
    this.#peak = this.#inFlight;
    const level = this.#inFlight === this.#small?.atOnce ? this.#inFlight : undefined;
    const startedMs = performance.now();
    return Array.from({ length: count }, () => ({ atMs: nowMs, nth: ++this.#departed, startedMs, level }));
  }

  arrive(call: Call, reply: LiveReply): void {
    this.#inFlight--;
    if (reply.kind !== "lost") this.#buckets.observe(reply.limits, call, reply.kind === "refused");
    if (reply.kind === "line") {
      [this.#roundsInARow, this.#faultsInARow] = [0, 0];
      this.#small?.observe(performance.now() - call.startedMs, call.level);
      if (call.nth > this.#roundEnd && !this.#isHolding) this.#atOnce = Math.min(MAX_CALLS_AT_ONCE, this.#atOnce + 1);
    } else if (reply.kind === "refused") {
      if (reply.refusal.kind === "wait") this.#backOff(call, reply.refusal.retryAfterMs);
    } else if (++this.#faultsInARow >= OUTAGE_FAULTS) this.#backOff(call, undefined);
    this.onRoom?.();
  }

  /** Each refusal takes one off the calls that were out, which leaves those that the provider took. */
  #backOff(call: Call, askedMs = 0): void {
    if (call.nth > this.#roundEnd) {
      [this.#roundEnd, this.#isRoundOpen] = [this.#departed, true];
      this.#roundsInARow++;
      this.#atOnce = Math.min(this.#atOnce, this.#peak);
    }
    this.#atOnce = Math.max(0, this.#atOnce - 1);
    this.#lastPauseMs = Math.max(askedMs, backoffMs(Math.max(1, this.#roundsInARow), FIRST_PAUSE_MS, LONGEST_PAUSE_MS));
    this.#pauseMs = Math.max(this.#pauseMs ?? 0, this.#lastPauseMs);
  }

  /** A limit on a rate refuses at any level, and only wants time. One on calls at once refuses at the same level each time. */
  #closeRound(nowMs: number): void {
    const level = this.#atOnce;
    const isSame = level > 0 && Math.abs(level - this.#lastLevel) <= level / 10;
    const firstHoldMs = Math.max(SHORTEST_HOLD_MS, PAUSES_PER_HOLD * this.#lastPauseMs);
    this.#holdMs = isSame ? Math.min(LONGEST_HOLD_MS, 2 * this.#holdMs || firstHoldMs) : 0;
    [this.#heldUntilMs, this.#lastLevel, this.#isRoundOpen] = [nowMs + this.#holdMs, level, false];
    this.#atOnce = Math.max(1, level);
  }
}
