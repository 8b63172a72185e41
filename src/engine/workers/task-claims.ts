import { setTimeout } from "node:timers/promises";
import { fromKysely, type Job, PgBoss } from "pg-boss";
import { SharedResources } from "../../ledger/drivers/shared-resources.ts";
import { keyOf, type Task } from "../../ledger/jobs/due-tasks.ts";
import type { SharedDatabase } from "../../ledger/ledger.ts";

/** Release 0.1 used the queue "steps". Nothing reads that one, so what it left there holds up no task. */
const QUEUE = "tasks";
const BEAT_EVERY_MS = 2000;

const QUEUE_OPTIONS = {
  /** One entry for each key: a second `send` gives null. */
  policy: "exclusive",
  /** With the beat on either side, a dead worker's task is free within about 20 seconds. */
  heartbeatSeconds: 15,
  expireInSeconds: 86_400,
  /** The ledger says whether a task is still due, so a failed entry is dropped and the task is sent anew. */
  retryLimit: 0,
  deleteAfterSeconds: 1,
};

/**
 * pg-boss gives each task to one process, and frees it when that process's heartbeats stop. It
 * holds only the tasks under way. What is due stays in the ledger, so no entry is ever missed.
 */
export class TaskClaims {
  /** A process that drives many jobs has one pg-boss. */
  static readonly #started = new SharedResources<SharedDatabase, TaskClaims>((claims) => claims.#stop());
  readonly #boss: PgBoss;
  readonly #database: SharedDatabase;
  readonly #held = new Set<Job>();
  readonly #stopped = new AbortController();
  #beating: Promise<void> | undefined;

  static async use(database: SharedDatabase, work: (claims: TaskClaims) => Promise<void>): Promise<void> {
    const { value, giveBack } = await TaskClaims.#started.borrow(database, () => new TaskClaims(database).#start());
    await work(value).finally(giveBack);
  }

  private constructor(database: SharedDatabase) {
    this.#database = database;
    this.#boss = new PgBoss({
      db: { executeSql: database.executeSql },
      schema: "rowmill_steps",
      // `#beat` supervises, since it knows when not to.
      supervise: false,
      monitorIntervalSeconds: 1,
      maintenanceIntervalSeconds: 10,
      schedule: false,
      registerInstance: false,
      monitorVacuum: false,
      reindex: false,
    });
    // Its timers fail while the database is away, which the loop's own calls report.
    this.#boss.on("error", () => {});
  }

  /** The keys of the tasks that some process has, as of now. Only a hint, which saves asking for each. */
  async taken(): Promise<Set<string | null>> {
    const entries = await this.#boss.findJobs(QUEUE);
    return new Set(entries.filter(({ state }) => state === "active").map(({ singletonKey }) => singletonKey));
  }

  /** Runs `task` if pg-boss gives this process the job's or the batch's turn. */
  async ifGiven(task: Task, step: () => Promise<void>): Promise<void> {
    // Sent and fetched in one transaction, an entry is never seen waiting, so a fetch can find only its own.
    const entry = await this.#database.transact(async (transaction) => {
      const db = fromKysely(transaction);
      if (!(await this.#boss.send(QUEUE, {}, { singletonKey: keyOf(task), db }))) return undefined;
      const [fetched] = await this.#boss.fetch<object>(QUEUE, { db });
      if (!fetched) throw new Error(`pg-boss gives out no task. Resume its queue "${QUEUE}" if that is paused.`);
      return fetched;
    });
    if (!entry) return;
    this.#held.add(entry);
    await step().finally(() => {
      this.#held.delete(entry);
      return this.#boss.deleteJob(QUEUE, entry);
    });
  }

  async #start(): Promise<TaskClaims> {
    try {
      await this.#boss.start();
      await this.#boss.createQueue(QUEUE, QUEUE_OPTIONS);
      // A tick of `--no-wait` is over before the first beat, and must still free a dead process's tasks.
      await this.#boss.supervise(QUEUE);
    } catch (error) {
      await this.#boss.stop();
      throw error;
    }
    this.#beating = this.#beat();
    return this;
  }

  async #beat(): Promise<void> {
    let lastBeatMs = Date.now();
    while (await setTimeout(BEAT_EVERY_MS, true, { signal: this.#stopped.signal }).catch(() => false)) {
      try {
        await (this.#held.size > 0 ? this.#boss.touch(QUEUE, [...this.#held]) : this.#boss.getQueue(QUEUE));
        // After an outage everyone's heartbeats are late. The living get one beat to show themselves.
        const isSteady = Date.now() - lastBeatMs < 3 * BEAT_EVERY_MS;
        lastBeatMs = Date.now();
        if (isSteady) await this.#boss.supervise(QUEUE);
      } catch {
        // The next beat tries again. If too many fail, the tasks are taken over, which is safe.
      }
    }
  }

  async #stop(): Promise<void> {
    this.#stopped.abort();
    await this.#beating;
    await this.#boss.stop();
  }
}
