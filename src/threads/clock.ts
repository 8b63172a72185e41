import { setTimeout } from "node:timers/promises";

export interface Clock {
  now(): number;
  /** Called only when no task is running. May return early. */
  sleep(ms: number, signal: AbortSignal): Promise<void>;
}

/** Another process may make work due at any time, as `cancel` does, so the ledger is looked at this often. */
export const LOOK_EVERY_MS = 250;

export const REAL_CLOCK: Clock = {
  now: () => Date.now(),
  sleep: (ms, signal) => setTimeout(Math.min(ms, LOOK_EVERY_MS), undefined, { signal }).catch(() => {}),
};

/** How long a job sleeps while it waits on what other jobs hold. */
export const LOOK_AGAIN_MS = 5000;
