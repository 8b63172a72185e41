import { findBatch } from "../../ledger/batches/batches.ts";
import { Outage } from "../../ledger/drivers/outage.ts";
import { keyOf, type Task } from "../../ledger/jobs/due-tasks.ts";
import type { SharedDatabase } from "../../ledger/ledger.ts";
import { LOOK_AGAIN_MS } from "../../threads/clock.ts";
import type { Engine } from "../engine.ts";
import { type Loop, runLoop } from "../schedule/run-loop.ts";
import type { Keys } from "./keys.ts";
import { TaskClaims } from "./task-claims.ts";

interface SharedLoop extends Loop {
  keys: Keys;
  /** Told of each error, with the task that met it, if any. Unless it throws, the loop carries on. */
  onError(error: unknown, task?: Task): void;
}

/** The engine's loop, among other processes: it takes a task only when pg-boss gives it, and outlasts the database. */
export function runSharedLoop(engine: Engine, database: SharedDatabase, loop: SharedLoop): Promise<void> {
  /** By key, the tasks that this process leaves to others for a while. */
  const leftUntilMs = new Map<string, number>();
  const leave = (task: Task): void => void leftUntilMs.set(keyOf(task), engine.now() + LOOK_AGAIN_MS);

  async function free(claims: TaskClaims): Promise<Task[] | undefined> {
    const scheduled = await loop.scheduled();
    for (const [key, untilMs] of leftUntilMs) if (untilMs <= engine.now()) leftUntilMs.delete(key);
    if (!scheduled?.some(({ nextAtMs }) => nextAtMs <= engine.now())) return scheduled;
    const taken = await claims.taken();
    return scheduled.filter((task) => !taken.has(keyOf(task)) && !leftUntilMs.has(keyOf(task)));
  }

  async function act(task: Task): Promise<void> {
    if (task.kind === "batch") {
      const batch = await findBatch(engine.ledger.db, task.id);
      // Someone has moved it on, and its next task may be a download that this process has no room for.
      if (batch?.state !== task.state) return;
      if (await loop.keys.areWrongFor(batch)) return leave(task);
    }
    await loop.take(task);
  }

  return TaskClaims.use(database, (claims) =>
    runLoop(engine, {
      ...loop,
      scheduled: () =>
        free(claims).catch((error: unknown) => {
          loop.onError(error);
          return [];
        }),
      take: (task) =>
        claims
          .ifGiven(task, () => act(task))
          .catch((error: unknown) => {
            if (!(error instanceof Outage) || error.isReadOnly) leave(task);
            loop.onError(error, task);
          }),
    }),
  );
}
