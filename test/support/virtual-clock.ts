import type { Clock } from "../../src/threads/clock.ts";

export class Crash extends Error {}

/** Time that passes only when the engine sleeps. Every ledger write reads the clock first, so a clock that throws is a process that died. */
export class VirtualClock implements Clock {
  ms = Date.UTC(2027, 0, 4);
  /** How many more readings the process lives for. */
  lifeLeft = Infinity;
  /** A run that is still sleeping after this is stuck. */
  deadlineMs = Infinity;

  now() {
    if (this.lifeLeft-- <= 0) throw new Crash();
    return this.ms;
  }

  async sleep(ms: number) {
    if (!(this.ms + ms < this.deadlineMs)) throw new Error(`The job is stuck: it would sleep for ${ms} ms.`);
    this.ms += Math.max(1, Math.ceil(ms));
  }
}
