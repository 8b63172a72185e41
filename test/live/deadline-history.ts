import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as rowmill from "../../src/index.ts";
import { seededRandom } from "../../src/simulator/random.ts";
import { TEXT_STEPS } from "../support/providers.ts";
import { VirtualClock } from "../support/virtual-clock.ts";

const [MINUTE_MS, HOUR_MS] = [60_000, 3_600_000];

/**
 * Runs a random chain against a deadline, with batches that stall or crawl, slow cancels, and a limit on live calls that
 * it is not told. Throws unless every cell is done in time, and paid for once.
 */
export async function playDeadlineHistory(seed: number) {
  const random = seededRandom(seed);
  const below = (bound: number) => Math.floor(random() * bound);
  const provider = (["openai", "anthropic", "gemini"] as const)[seed % 3] ?? "openai";
  const [rowCount, stepCount, hours] = [20 + below(300), 1 + below(3), 2 + below(7)];
  // Gemini states no limit, and a batch of its that has begun is never cancelled.
  const [leastPerMinute, longestMs] =
    provider === "gemini" ? [500, 20 * MINUTE_MS] : [rowCount < 200 ? 500 : 20, 24 * HOUR_MS];
  const clock = new VirtualClock();
  const startedMs = clock.ms;
  clock.deadlineMs = startedMs + 48 * HOUR_MS;
  const simulator = await rowmill.simulate({
    seed,
    now: () => clock.ms,
    runMs: () => MINUTE_MS * (longestMs / MINUTE_MS) ** random(),
    cancelMs: below(11) * MINUTE_MS,
    liveLimits: { requestsPerMinute: leastPerMinute * (1 + below(4)) },
  });
  simulator.inject("batch_stalled", { skip: below(3), times: 1 + below(2) });
  const limits = { max_rows: Math.ceil(rowCount / (1 + below(4))) };
  const steps = Array.from({ length: stepCount }, (_, nth) => [
    `s${nth}`,
    { ...TEXT_STEPS[provider], limits, prompt: `Step ${nth} of {{row}}: ${nth ? `{{s${nth - 1}}}` : ""}` },
  ]);
  const folder = mkdtempSync(join(tmpdir(), "rowmill-history-"));
  const job = { name: "job", steps: Object.fromEntries(steps) };
  const options = {
    folder,
    clock,
    environment: simulator.environment,
    yes: true,
    deadline: `${hours}h`,
    pollMs: 2 * MINUTE_MS,
  };
  try {
    const rows = Array.from({ length: rowCount }, (_, row) => ({ row }));
    let status = await rowmill.run(job, { ...options, rows, wait: below(2) === 0 });
    // The same command again, as cron would give it.
    while (status.state === "running" && clock.ms < startedMs + 2 * hours * HOUR_MS) {
      clock.ms += 2 * MINUTE_MS;
      status = await rowmill.run(job, { ...options, wait: below(4) === 0 });
    }
    const { requests, liveRequests, billedTwice, usd, faults } = simulator.bill();
    assert.deepEqual(
      [status.state, status.counts.done, requests, billedTwice],
      ["finished", rowCount * stepCount, rowCount * stepCount, 0],
    );
    assert(
      clock.ms <= startedMs + hours * HOUR_MS && !status.deadline_missed,
      `It took ${(clock.ms - startedMs) / HOUR_MS} hours`,
    );
    assert(Math.abs(status.spent_usd - usd) < 1e-8, `Spent ${status.spent_usd}, billed ${usd}`);
    return { requests, liveRequests, stalls: faults.batch_stalled ?? 0 };
  } catch (cause) {
    throw new Error(
      `Deadline history ${seed} (${provider}, ${rowCount} rows, ${stepCount} steps, ${hours}h) broke a promise.`,
      { cause },
    );
  } finally {
    await simulator.close();
    rmSync(folder, { recursive: true, force: true });
  }
}
