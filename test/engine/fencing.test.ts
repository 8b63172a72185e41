import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { advanceBatch } from "../../src/engine/batch/advance-batch.ts";
import { send, Withheld } from "../../src/engine/batch/submit-batch.ts";
import { Engine } from "../../src/engine/engine.ts";
import { advanceJob } from "../../src/engine/schedule/advance-job.ts";
import { begin } from "../../src/jobs/commands/run.ts";
import { locateJob } from "../../src/jobs/locate-job.ts";
import type { Batch } from "../../src/ledger/batches/batch.ts";
import { activeBatches, findBatch, moveBatch } from "../../src/ledger/batches/batches.ts";
import type { JobRecord } from "../../src/ledger/jobs/job-record.ts";
import { cancelJob, findJob } from "../../src/ledger/jobs/jobs.ts";
import { AT_ONCE } from "../../src/ledger/ledger.ts";
import { openLedger } from "../../src/ledger/open-ledger.ts";
import type { RequestEvent } from "../../src/simulator/options.ts";
import { mill } from "../support/mill.ts";

/** A sender that has committed `submitting`, and has yet to make its call. */
async function aboutToSend() {
  const { job, options, folder, simulator } = await mill();
  const ledger = await openLedger(join(folder, ".rowmill"), {});
  onTestFinished(() => ledger.close());
  const engine = new Engine(ledger, options);
  const located = locateJob(job, options);
  const batchNow = async () => (await activeBatches(ledger.db, located.name))[0] as Batch;
  await begin({ engine, located, record: undefined }, { live: false, pilot: true, sample: 0 }, options);
  await advanceJob(engine, located.name);
  await advanceBatch(engine, (await batchNow()).id);
  const prepared = await batchNow();
  await engine.change((change) => moveBatch(change, prepared, { state: "submitting", nextAtMs: AT_ONCE }));
  const [batch, record] = [await batchNow(), (await findJob(ledger.db, located.name)) as JobRecord];
  const wake = async () => send(engine, await engine.connection(batch.spec.lane), batch, record);
  return { engine, batch, wake, simulator };
}

test("a sender that no one has replaced sends", async () => {
  const { wake, simulator } = await aboutToSend();
  await wake();
  expect(simulator.bill().creates).toBe(1);
});

test("a sender that wakes after another has looked for its batch sends nothing", async () => {
  const { engine, batch, wake, simulator } = await aboutToSend();
  await advanceBatch(engine, batch.id);
  await expect(wake()).rejects.toBeInstanceOf(Withheld);
  expect(simulator.bill().creates).toBe(0);
});

test("a sender that wakes after a cancel sends nothing", async () => {
  const { engine, batch, wake, simulator } = await aboutToSend();
  await engine.change((change) => cancelJob(change, batch.job));
  await expect(wake()).rejects.toBeInstanceOf(Withheld);
  expect(simulator.bill().creates).toBe(0);
});

test("a live sender that is stopped while it commits makes no call that the stop would cut off", async () => {
  let replies = 0;
  // Each reply takes longer than the one before, so the second is still out when the third call is committed.
  const onRequest = async ({ phase }: RequestEvent) => {
    if (phase !== "before") await setTimeout(500 * replies++);
  };
  const step = { mode: "live", concurrency: 2 } as const;
  const { job, options, folder, simulator, run } = await mill({ rows: 4, step, simulator: { onRequest } });
  const ledger = await openLedger(join(folder, ".rowmill"), {});
  onTestFinished(() => ledger.close());
  const engine = new Engine(ledger, options);
  const located = locateJob(job, options);
  await begin({ engine, located, record: undefined }, { live: false, pilot: false, sample: 0 }, options);
  await advanceJob(engine, located.name);
  const { id } = (await activeBatches(ledger.db, located.name))[0] as Batch;
  const change = engine.change.bind(engine);
  vi.spyOn(engine, "change").mockImplementation(async (apply) => {
    const result = await change(apply);
    if ((await findBatch(ledger.db, id))?.notes.begun === 3) void engine.stop();
    return result;
  });

  await advanceBatch(engine, id);
  expect(await findBatch(ledger.db, id)).toMatchObject({ state: "collected", done: 2 });
  replies = 0;
  expect((await run()).counts).toMatchObject({ done: 4, failed: 0 });
  expect(simulator.bill()).toMatchObject({ liveRequests: 4, billedTwice: 0 });
});
