import { hash } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import type { PoolClient } from "pg";
import { Turns } from "../../../threads/turns.ts";
import type { Unlock } from "../../ledger.ts";
import { type ConnectionPool, RECONNECT_EVERY_MS } from "./connection-pool.ts";

const CHECK_EVERY_MS = 5000;

interface Lock {
  name: string;
  isShared: boolean;
  /** The session that has it. When that is not the present one, it is to be taken again. */
  session?: PoolClient;
  /** Another process had it in between. */
  wasLost?: true;
}

/**
 * Advisory locks on one connection, so they die with this process. A restart of the database
 * drops them too, and they are taken again as soon as they can be.
 */
export class SessionLocks {
  readonly #pool: ConnectionPool;
  readonly #locks = new Set<Lock>();
  readonly #turns = new Turns(() => this.#drop());
  #session: PoolClient | undefined;
  #wake = new AbortController();
  #isClosed = false;

  constructor(pool: ConnectionPool) {
    this.#pool = pool;
    void this.#keep();
  }

  /** Any number may hold a shared lock. */
  tryLock(name: string, isShared = false): Promise<Unlock | undefined> {
    const lock: Lock = { name, isShared };
    return this.#pool.patiently(() =>
      this.#turns.take(async () => {
        // A session is granted a lock that it already has.
        const isOurs = !isShared && [...this.#locks].some((held) => held.name === name);
        if (isOurs || !(await this.#take(lock))) return undefined;
        this.#locks.add(lock);
        // A failure ends the session, which unlocks as well.
        return () => this.#turns.take(() => this.#give(lock)).catch(() => {});
      }),
    );
  }

  /** Whether this process has the lock, and no other was seen to have it since it was taken. */
  hasKept(name: string): Promise<boolean> {
    return this.#pool.patiently(() =>
      this.#turns.take(async () => {
        await this.#retake();
        return [...this.#locks].some((lock) => lock.name === name && !lock.wasLost);
      }),
    );
  }

  async isHeld(name: string): Promise<boolean> {
    const { rows } = await this.#pool.query(
      `select from pg_locks where locktype = 'advisory' and classid = $1 and objid = $2 and objsubid = 2
       and database = (select oid from pg_database where datname = current_database())`,
      keyOf(name),
    );
    return rows.length > 0;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#wake.abort();
    await this.#turns.take(async () => this.#drop());
  }

  async #take(lock: Lock): Promise<boolean> {
    const session = this.#session ?? (await this.#connect());
    const statement = `select pg_try_advisory_lock${lock.isShared ? "_shared" : ""}($1, $2) as taken`;
    if ((await session.query(statement, keyOf(lock.name))).rows[0].taken) lock.session = session;
    return lock.session === session;
  }

  async #give(lock: Lock): Promise<void> {
    if (!this.#locks.delete(lock) || lock.session !== this.#session) return;
    await this.#session?.query(`select pg_advisory_unlock${lock.isShared ? "_shared" : ""}($1, $2)`, keyOf(lock.name));
  }

  async #connect(): Promise<PoolClient> {
    const session = await this.#pool.take();
    session.once("error", () => session === this.#session && this.#drop());
    this.#session = session;
    return session;
  }

  #drop(): void {
    this.#session?.release(true);
    this.#session = undefined;
    this.#wake.abort();
  }

  async #keep(): Promise<void> {
    while (!this.#isClosed) {
      this.#wake = new AbortController();
      if (this.#dropped().length > 0) await setTimeout(RECONNECT_EVERY_MS);
      else await setTimeout(CHECK_EVERY_MS, undefined, { signal: this.#wake.signal, ref: false }).catch(() => {});
      await this.#turns.take(() => this.#retake()).catch(() => {});
    }
  }

  async #retake(): Promise<void> {
    if (this.#isClosed) return;
    // A link that broke without a word shows only when it is used.
    await this.#session?.query("select");
    for (const lock of this.#dropped()) if (!(await this.#take(lock))) lock.wasLost = true;
  }

  #dropped(): Lock[] {
    return [...this.#locks].filter(({ session }) => session !== this.#session);
  }
}

/** Two positive 32-bit numbers, which is how `pg_locks` shows them. */
function keyOf(name: string): number[] {
  const digest = hash("sha256", `rowmill ${name}`, "buffer");
  return [digest.readUInt32BE(0) >>> 1, digest.readUInt32BE(4) >>> 1];
}
