import type { Batch } from "../../ledger/batches/batch.ts";
import { moveBatch } from "../../ledger/batches/batches.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import { AT_ONCE } from "../../ledger/ledger.ts";
import { bodiesOf } from "../batch/outgoing-batch.ts";
import { commitToSend, planOf } from "../batch/submit-batch.ts";
import type { Engine } from "../engine.ts";
import { LiveCalls, LONGEST_WAIT_MS, liveSpecOf } from "./live-calls.ts";
import { settleLive } from "./settle-live.ts";

/** Takes a live batch from `prepared` to its end, in one task. */
export async function sendLive(engine: Engine, unsent: Batch, job: JobRecord): Promise<void> {
  const connection = await engine.connection(unsent.spec.lane);
  const pacer = engine.pacerOf(unsent.spec.lane);
  let calls: LiveCalls | undefined;

  async function send(): Promise<void> {
    if (engine.isStopping) return;
    const { waitMs } = pacer.room(engine.now(), liveSpecOf(unsent.spec));
    if (waitMs > LONGEST_WAIT_MS) {
      const nextAtMs = engine.now() + waitMs;
      await engine.change((change) => moveBatch(change, unsent, { nextAtMs }));
      return;
    }
    const bodies = await bodiesOf(engine, unsent, () => planOf(engine, unsent, job));
    const batch = await engine.change((change) => commitToSend(engine, change, unsent, connection.account));
    if (!batch) return;
    calls = new LiveCalls(engine, connection, pacer, batch);
    await calls.send(bodies);
  }

  // Whatever stopped the sending, the replies that are on their way are paid for.
  const failure = await pacer.turns.take(send).then(
    () => undefined,
    (error: unknown) => ({ error }),
  );
  await calls?.drain();
  if (calls?.batch) {
    const outcome = calls.outcome(engine.now());
    const { waitMs } = pacer.room(engine.now(), liveSpecOf(unsent.spec));
    await settleLive(engine, calls.batch, outcome, waitMs > LONGEST_WAIT_MS ? waitMs : 0);
  }
  if (failure) throw failure.error;
}

/** For a live batch whose sender has died, or has been silent for so long that its task was taken over. */
export async function recoverLive(engine: Engine, found: Batch): Promise<void> {
  // This raises the version, so a sender that is still alive commits, and begins, no more.
  const batch = await engine.change((change) => moveBatch(change, found, { nextAtMs: AT_ONCE }));
  if (batch)
    await settleLive(engine, batch, { lines: [], refusals: new Map(), lostBecause: undefined, pace: undefined }, 0);
}
