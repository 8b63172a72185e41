import type { BatchState } from "../batches/batch.ts";
import { AT_ONCE, type Sql } from "../ledger.ts";

/** One task that some job or batch is waiting for. */
export type Task = { job: string; nextAtMs: number } & (
  | { kind: "job" }
  | { kind: "batch"; id: number; state: BatchState; live: boolean }
);

interface TaskScope {
  /** Absent for every running job. */
  jobs?: string[];
  /** Batches of other jobs to include. */
  batches?: number[];
}

/** Soonest first, whether due yet or not. */
export async function scheduledTasks(db: Sql, scope: TaskScope = {}): Promise<Task[]> {
  let running = db.selectFrom("jobs").where("state", "=", "running");
  if (scope.jobs) running = running.where("name", "in", scope.jobs);
  const jobs = await running.select(["name", "next_at"]).where("next_at", ">=", AT_ONCE).execute();
  const batches = await db
    .selectFrom("batches")
    .select(["id", "job", "state", "live", "next_at"])
    .where("next_at", ">=", AT_ONCE)
    .where((batch) =>
      batch.or([
        batch("job", "in", running.select("name")),
        ...(scope.batches?.length ? [batch("id", "in", scope.batches)] : []),
      ]),
    )
    .orderBy("next_at")
    .orderBy("id")
    .execute();
  const tasks: Task[] = jobs.map(({ name, next_at }) => ({ kind: "job", job: name, nextAtMs: next_at ?? AT_ONCE }));
  for (const { id, job, state, live, next_at } of batches) {
    tasks.push({ kind: "batch", id, job, state, live: live === 1, nextAtMs: next_at ?? AT_ONCE });
  }
  return tasks.sort((a, b) => a.nextAtMs - b.nextAtMs);
}

/** The same for every task of one job, or of one batch. */
export function keyOf(task: Task): string {
  return task.kind === "batch" ? `batch ${task.id}` : `job ${task.job}`;
}
