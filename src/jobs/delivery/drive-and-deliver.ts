import type { OutputContext } from "../../connectors/sinks/output-context.ts";
import type { Engine } from "../../engine/engine.ts";
import { type Driving, driveJob } from "../../engine/schedule/drive-job.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import { findJob } from "../../ledger/jobs/jobs.ts";
import { LOOK_EVERY_MS } from "../../threads/clock.ts";

/** Drives a job, whose lock the caller holds. Its driver alone writes its results back, since that has its media folder. */
export async function driveAndDeliver(
  engine: Engine,
  name: string,
  driving: Driving,
  context: Pick<OutputContext, "publisher">,
): Promise<void> {
  const { db, blobs } = engine.ledger;
  const job = await findJob(db, name);
  if (job?.state !== "running" || !job.setup.delivers) return driveJob(engine, name, driving);

  const { Deliverer } = await import("./deliverer.ts");
  const deliverer = new Deliverer(engine, {
    ...context,
    blobs,
    environment: engine.environment,
    signal: driving.signal,
  });
  const current = async (): Promise<JobRecord> => (await findJob(db, name)) as JobRecord;
  // The last pass holds up the engine's loop, which would else report nothing meanwhile.
  const reporting = setInterval(() => driving.onTick?.().catch(() => {}), LOOK_EVERY_MS);
  try {
    async function onTick(): Promise<void> {
      await driving.onTick?.();
      await deliverer.look(await current());
    }
    await driveJob(engine, name, { ...driving, onTick });
    // A tick of `--no-wait` delivers what it has collected.
    await deliverer.settle();
    if ((await current()).state === "running" && !driving.signal?.aborted)
      await onTick().then(() => deliverer.settle());
  } finally {
    clearInterval(reporting);
    await deliverer.close();
  }
}
