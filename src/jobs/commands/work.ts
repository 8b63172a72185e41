import { setTimeout } from "node:timers/promises";
import { Engine } from "../../engine/engine.ts";
import { doTask } from "../../engine/schedule/do-task.ts";
import { Keys } from "../../engine/workers/keys.ts";
import { Outage } from "../../ledger/drivers/outage.ts";
import { scheduledTasks } from "../../ledger/jobs/due-tasks.ts";
import type { Ledger, SharedDatabase } from "../../ledger/ledger.ts";
import { isDatabaseUrl, openLedger } from "../../ledger/open-ledger.ts";
import { advise } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Environment, Lane } from "../../providers/adapter.ts";
import { adapterFor } from "../../providers/adapter-for.ts";
import { hostsOf, namesWithUrls } from "../../providers/provider-hosts.ts";
import { stateOf } from "../locate-job.ts";
import type { DriveOptions, LedgerOptions } from "../options.ts";

export interface WorkOptions extends Omit<LedgerOptions, "name">, Pick<DriveOptions, "pollMs" | "settleMs"> {
  /** Called once the worker is up, with the providers that it has keys for. It leaves the others' batches alone. */
  onReady?(providers: { provider: string; host: string }[]): void;
  /** Told of what the worker met and will try again, such as an outage. `job` is absent if it concerns no one job. */
  onError?(error: unknown, job?: string): void;
}

/** A second apart. */
const OPEN_TRIES = 15;

/**
 * Takes the tasks of every running job in a PostgreSQL ledger, alongside any number of other
 * workers. An abort lets the tasks under way finish, and then resolves. It writes no outputs.
 */
export async function work(options: WorkOptions = {}): Promise<void> {
  const { environment = process.env, pollMs, settleMs, signal } = options;
  const state = stateOf(options);
  if (!isDatabaseUrl(state)) {
    throw new RowmillError("invalid_option", advise("A worker needs a ledger in PostgreSQL.", "name_database"));
  }
  const ledger = await openWhenUp(state, environment, options);
  const database = ledger.shared as SharedDatabase;
  const engine = new Engine(ledger, { environment, pollMs, settleMs });
  const keys = new Keys(engine, database);
  try {
    // pg-boss is optional, and the library imports this file.
    const { runSharedLoop } = await import("../../engine/workers/shared-loop.ts");
    const lanes = await lanesWithKeys(engine);
    await keys.announce(lanes);
    options.onReady?.(lanes.map(({ provider, host }) => ({ provider, host })));
    await runSharedLoop(engine, database, {
      keys,
      scheduled: async () => (signal?.aborted ? undefined : scheduledTasks(ledger.db)),
      take: (task) => doTask(engine, task),
      onError: (error, task) => options.onError?.(error, task?.job),
    });
  } finally {
    await engine.stop();
    await keys.withdraw();
    await ledger.close();
  }
}

/** A worker may start while the database does, and no one is there to run it again. */
async function openWhenUp(state: string, environment: Environment, { signal, onError }: WorkOptions): Promise<Ledger> {
  for (let tries = 1; ; tries++) {
    try {
      return await openLedger(state, environment);
    } catch (error) {
      if (!(error instanceof Outage) || tries === OPEN_TRIES) throw error;
      onError?.(error);
      await setTimeout(1000, undefined, { signal });
    }
  }
}

/** A key or a host that is set but cannot be used is an error, so that a typing mistake does not idle a worker. */
async function lanesWithKeys(engine: Engine): Promise<Lane[]> {
  const lanes: Lane[] = [];
  const named = namesWithUrls(engine.environment);
  for (const [provider, host] of Object.entries(hostsOf(engine.environment))) {
    const lane = { provider, host, model: "", endpoint: "" };
    // One that needs no key is this worker's only if its address is given.
    if (!named.includes(provider) && adapterFor(provider).limits(lane).mayBeSmall) continue;
    try {
      await engine.connection(lane);
      lanes.push(lane);
    } catch (error) {
      if (!(error instanceof RowmillError && error.code === "missing_key")) throw error;
    }
  }
  if (lanes.length > 0) return lanes;
  throw new RowmillError(
    "missing_key",
    "This worker has no provider's key. Set those that its jobs use, such as OPENAI_API_KEY.",
  );
}
