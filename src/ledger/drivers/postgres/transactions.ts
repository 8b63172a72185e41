import { setTimeout } from "node:timers/promises";
import { Turns } from "../../../threads/turns.ts";
import type { Sql } from "../../ledger.ts";
import { Outage } from "../outage.ts";
import { type ConnectionPool, MAX_SILENCE_MS, RECONNECT_EVERY_MS } from "./connection-pool.ts";

const LOCK_TIMED_OUT = "55P03";
const READ_ONLY_WAIT_MS = 1000;

/** The server's own timeout misses a process that froze halfway through sending a statement or reading a reply. */
const END_FROZEN_WRITER = `
  select pg_terminate_backend(pid) from pg_stat_activity join pg_locks using (pid)
  where datname = current_database() and mode = 'RowExclusiveLock'
    and relation in (select oid from pg_class where relnamespace::regnamespace::text in ('rowmill', 'rowmill_steps'))
    and wait_event_type = 'Client' and state_change < now() - interval '${MAX_SILENCE_MS} milliseconds'`;

/**
 * Runs this process's transactions one at a time. If several waited in the database and the
 * process froze, each would get the write lock in turn, and hold it until it was ended.
 */
export class Transactions {
  readonly #db: Sql;
  readonly #pool: ConnectionPool;
  readonly #turns = new Turns();
  /** A read-only database answers all but the writes, so the pool does not see that outage. */
  #readOnlySinceMs: number | undefined;

  constructor(db: Sql, pool: ConnectionPool) {
    this.#db = db;
    this.#pool = pool;
  }

  run<T>(apply: (db: Sql) => Promise<T>): Promise<T> {
    return this.#turns.take(() => this.#untilCommitted(apply));
  }

  async #untilCommitted<T>(apply: (db: Sql) => Promise<T>): Promise<T> {
    for (;;) {
      let mayHaveCommitted = false;
      try {
        const committed = await this.#db.transaction().execute(async (db) => {
          const result = await apply(db);
          mayHaveCommitted = true;
          return result;
        });
        this.#readOnlySinceMs = undefined;
        return committed;
      } catch (error) {
        // A repeat of what did commit would lose its compare-and-set, and the caller would undo good work.
        if (mayHaveCommitted) throw error;
        if ((error as { code?: string }).code === LOCK_TIMED_OUT) await this.#pool.query(END_FROZEN_WRITER);
        else if (error instanceof Outage) await this.#waitOut(error);
        else throw error;
      }
    }
  }

  async #waitOut(outage: Outage): Promise<void> {
    if (outage.isReadOnly) this.#readOnlySinceMs ??= Date.now();
    const hasLasted = outage.isReadOnly && Date.now() - (this.#readOnlySinceMs ?? 0) >= this.#pool.patienceMs;
    await setTimeout(outage.isReadOnly && !hasLasted ? READ_ONLY_WAIT_MS : RECONNECT_EVERY_MS);
    if (hasLasted || !this.#pool.isPatient) throw outage;
  }
}
