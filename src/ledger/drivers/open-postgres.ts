import { resolve } from "node:path";
import { Kysely, PostgresDialect } from "kysely";
import pg from "pg";
import { isS3Location, openBlobs } from "../../blobs/open-blobs.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Environment } from "../../providers/adapter.ts";
import type { Ledger, Sql, Unlock } from "../ledger.ts";
import { migrate } from "../migrations/migrate.ts";
import type { Tables } from "../tables.ts";
import { ConnectionPool } from "./postgres/connection-pool.ts";
import { PAIRING_TABLE, pairBlobs } from "./postgres/pair-blobs.ts";
import { SessionLocks } from "./postgres/session-locks.ts";
import { Transactions } from "./postgres/transactions.ts";
import { SharedResources } from "./shared-resources.ts";

/** `if not exists` does not see what another program is making at that moment, and then fails with one of these. */
const ALREADY_MADE = ["23505", "42P06", "42P07", "42710"];

/** A process that drives many jobs has one set of connections. */
const ledgers = new SharedResources<string, Ledger>((ledger) => ledger.close());

export async function openPostgres(url: string, environment: Environment, patienceMs?: number): Promise<Ledger> {
  const blobSettings = Object.entries(environment).filter(([name]) => /^(ROWMILL_BLOBS$|AWS_)/.test(name));
  const key = JSON.stringify([url, blobSettings, patienceMs]);
  const { value, giveBack } = await ledgers.borrow(key, () => connect(url, environment, patienceMs));
  return { ...value, close: giveBack };
}

/** Looks without making anything. */
export async function hasPostgresLedger(url: string): Promise<boolean> {
  if (ledgers.keys().some((key) => JSON.parse(key)[0] === url)) return true;
  const pool = poolFor(url);
  return hasTables(pool)
    .catch(explain)
    .finally(() => pool.end());
}

async function connect(url: string, environment: Environment, patienceMs?: number): Promise<Ledger> {
  const location = blobsLocation(environment);
  const blobs = await openBlobs(location, environment);
  const pool = poolFor(url, patienceMs);
  const db = new Kysely<Tables>({ dialect: new PostgresDialect({ pool }) });
  try {
    await makeTables(pool, db);
    await pairBlobs(pool, blobs, location);
  } catch (error) {
    await pool.end();
    explain(error);
  }
  const locks = new SessionLocks(pool);
  const transactions = new Transactions(db, pool);
  return {
    db,
    blobs,
    shared: {
      transact: (apply) => transactions.run(apply),
      executeSql: (text, values) => pool.query(text, values),
      announce: async (name) => (await locks.tryLock(name, true)) as Unlock,
      isAnnounced: (name) => locks.isHeld(name),
      hasKept: (name) => locks.hasKept(name),
    },
    tryLock: (name) => locks.tryLock(name),
    close: () => locks.close().finally(() => pool.end()),
  };
}

function blobsLocation({ ROWMILL_BLOBS: given }: Environment): string {
  if (!given) {
    throw new RowmillError(
      "missing_blobs",
      "A ledger in PostgreSQL needs ROWMILL_BLOBS. Set it to s3://bucket/prefix, or to a folder that every machine shares.",
    );
  }
  if (isS3Location(given)) return given;
  if (!given.includes("://")) return resolve(given);
  throw new RowmillError("missing_blobs", "ROWMILL_BLOBS must be a folder or s3://bucket/prefix, and no other URL.");
}

function poolFor(url: string, patienceMs?: number): ConnectionPool {
  const invalid = "The PostgreSQL URL cannot be read. Write postgres://user:password@host:5432/database";
  // pg would take part of such a password for the host or the database, and name it in its errors.
  if (/:\/\/.*[/?#].*@/.test(url))
    throw new RowmillError("invalid_option", `${invalid}, with / as %2F, ? as %3F, # as %23 and @ as %40 in any part.`);
  try {
    new pg.Client(url);
  } catch (error) {
    const { code, path } = error as NodeJS.ErrnoException;
    throw new RowmillError("invalid_option", `${invalid}${path ? `, and check the file ${path} (${code})` : ""}.`);
  }
  return new ConnectionPool(url, patienceMs);
}

async function hasTables(pool: ConnectionPool): Promise<boolean> {
  return (await pool.query("select where to_regclass('rowmill.pairing') is not null")).rows.length > 0;
}

/** The tables have a schema of their own, so the database may be one that an app uses too. */
async function makeTables(pool: ConnectionPool, db: Sql): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      if (!(await hasTables(pool))) await pool.query(`create schema if not exists rowmill; ${PAIRING_TABLE}`);
      return await migrate(db, { bytes: "bytea" });
    } catch (error) {
      if (tries === 5 || !ALREADY_MADE.includes((error as pg.DatabaseError).code ?? "")) throw error;
    }
  }
}

function explain(error: unknown): never {
  if (!(error instanceof pg.DatabaseError)) throw error;
  throw new RowmillError(
    "database_refused",
    `PostgreSQL refused: ${error.message}. Check the URL's user, password and database. The user must be allowed to create schemas there.`,
  );
}
