import { MAX_CALLS_AT_ONCE } from "../../cost/live-outlook.ts";

/** Twice the calls at once must bring this many times the answers, or they only stand in the server's queue. */
const WORTHWHILE_GAIN = 1.25;
const FEWEST_CALLS = 4;
/** After a trial that fails, this many rounds pass before the next. */
const RESTING_ROUNDS = 8;

/**
 * Finds how many calls a server works on at once, for one that never says no. It tries twice and half as many by turns,
 * since the lengths of a few answers can mislead it either way.
 */
export class SmallServer {
  atOnce = 1;
  /** The level that is believed, while another is on trial, and its calls for each millisecond. */
  #before: { atOnce: number; rate: number } | undefined;
  #factor = 2;
  #roundsToRest = 0;
  #calls = 0;
  #totalMs = 0;

  /** For a call that was answered. `level` is what `atOnce` was when it left, if that many were then out. */
  observe(tookMs: number, level: number | undefined): void {
    if (level !== this.atOnce) return;
    this.#totalMs += tookMs;
    if (++this.#calls < Math.max(FEWEST_CALLS, 2 * this.atOnce)) return;
    const now = { atOnce: this.atOnce, rate: (this.atOnce * this.#calls) / this.#totalMs };
    const before = this.#before;
    [this.#calls, this.#totalMs, this.#before] = [0, 0, undefined];

    const isGain =
      before &&
      (now.atOnce > before.atOnce
        ? now.rate >= WORTHWHILE_GAIN * before.rate
        : before.rate < WORTHWHILE_GAIN * now.rate);
    if (before && !isGain) {
      [this.atOnce, this.#factor, this.#roundsToRest] = [before.atOnce, 1 / this.#factor, RESTING_ROUNDS];
    } else if (this.#roundsToRest-- <= 0) {
      const isAtEnd = now.atOnce * this.#factor < 1 || now.atOnce * this.#factor > MAX_CALLS_AT_ONCE;
      if (isAtEnd) [this.#factor, this.#roundsToRest] = [1 / this.#factor, RESTING_ROUNDS];
      else [this.#before, this.atOnce] = [now, now.atOnce * this.#factor];
    }
  }
}
