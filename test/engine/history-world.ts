import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as rowmill from "../../src/index.ts";
import { openLedger } from "../../src/ledger/open-ledger.ts";
import { seededRandom } from "../../src/simulator/random.ts";
import { Crash, VirtualClock } from "../support/virtual-clock.ts";

/** Faults that chaos leaves out, because they need a person or cost money. */
export const HARSH_FAULTS = [
  ...["out_of_credit", "key_rejected", "credit_runs_out", "batch_cancelled", "too_large", "all_rows_fail"],
  ...["truncated", "refused", "empty", "row_invalid", "run_failed", "live_reply_lost", "unknown_reply_shape"],
] as const;

/** What every kind of history is played in: seeded dice, a folder, a ledger, and a simulator with chaos, on virtual time. */
export async function historyWorld(seed: number) {
  const random = seededRandom(seed);
  const below = (bound: number) => Math.floor(random() * bound);
  const pick = <T>(choices: readonly T[]) => choices[below(choices.length)] as T;
  const clock = new VirtualClock();
  const folder = mkdtempSync(join(tmpdir(), "rowmill-history-"));
  // Held open, because opening it for each command would take much of the time.
  const ledger = await openLedger(join(folder, ".rowmill"), {});
  let crashAtCall = Infinity;
  const simulator = await rowmill.simulate({
    seed,
    now: () => clock.ms,
    numberAnswers: true,
    validateMs: below(2) * 10_000,
    runMs: () => below(3) * 25_000,
    chaos: pick([0, 0.1, 0.25]),
    onRequest() {
      if (crashAtCall-- <= 0) clock.lifeLeft = 0;
    },
  });
  return {
    random,
    below,
    pick,
    folder,
    simulator,
    options: { environment: simulator.environment, clock, folder, yes: true, pollMs: 30_000, settleMs: 60_000 },

    /** What a command gives, or nothing if it crashed. */
    async attempt<T>(command: () => Promise<T>, mayCrash: boolean): Promise<T | undefined> {
      clock.deadlineMs = clock.ms + 3 * 24 * 3_600_000;
      if (mayCrash && below(2)) clock.lifeLeft = below(120);
      else if (mayCrash) crashAtCall = below(16);
      const result = await command().catch((error) => {
        if (!(error instanceof Crash)) throw error;
        return undefined;
      });
      [clock.lifeLeft, crashAtCall] = [Infinity, Infinity];
      clock.ms += below(3) * 20_000;
      return result;
    },

    /** An Anthropic batch whose only line is missing can never be proven ours, and takes a person's say-so. */
    isUnprovable: (status: rowmill.JobStatus | undefined) =>
      status?.reason === "outcome_unknown" && Boolean(simulator.bill().faults.line_missing),

    /** A missing line that the provider says it ran counts as spent. */
    wasMiscounted() {
      const { faults } = simulator.bill();
      return Boolean(faults.wrong_counts && (faults.line_missing || faults.line_garbled));
    },

    faultCount: () => Object.values(simulator.bill().faults).reduce((sum, count) => sum + count, 0),

    broken: (title: string, log: string[], cause: unknown) =>
      new Error(`${title} broke a promise.\n${log.join("\n")}\n${JSON.stringify(simulator.bill().faults)}`, { cause }),

    async close() {
      await Promise.all([simulator.close(), ledger.close()]);
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
