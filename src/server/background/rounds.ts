import { setTimeout } from "node:timers/promises";
import { LOOK_EVERY_MS } from "../../threads/clock.ts";
import { logFault } from "../service.ts";

export interface Duty {
  /** Starts whatever is due, without waiting for it. */
  look(): Promise<void>;
  /** Resolves once what was started has ended. */
  stop(): Promise<void>;
}

const AFTER_FAULT_MS = 2000;

/** Has each duty look at the ledger several times a second, since any server or command may have changed it. */
export class Rounds {
  #pause = new AbortController();
  #isStopping = false;

  hurry(): void {
    this.#pause.abort();
  }

  stop(): void {
    this.#isStopping = true;
    this.hurry();
  }

  async run(duties: Duty[]): Promise<void> {
    while (!this.#isStopping) {
      this.#pause = new AbortController();
      let waitMs = LOOK_EVERY_MS;
      try {
        for (const duty of duties) await duty.look();
      } catch (error) {
        logFault("reading the ledger", error);
        waitMs = AFTER_FAULT_MS;
      }
      await setTimeout(waitMs, undefined, { signal: this.#pause.signal }).catch(() => {});
    }
    await Promise.all(duties.map((duty) => duty.stop()));
  }
}
