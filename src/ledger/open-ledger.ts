import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { RowmillError } from "../problems/rowmill-error.ts";
import { requireLedgerOfAnswers } from "./drivers/state-folder.ts";
import { explained, explainFileError, isUnwritable } from "./drivers/storage-errors.ts";
import type { Ledger } from "./ledger.ts";

export function isDatabaseUrl(state: string): boolean {
  return /^postgres(ql)?:\/\//.test(state);
}

function sqliteFile(state: string): string {
  return join(resolve(state), "ledger.sqlite");
}

/**
 * Opens the ledger in the folder or the database that `state` names, making it if need be.
 * `patienceMs` is how long calls wait for a database that has gone away. Default: a minute.
 */
export async function openLedger(
  state: string,
  environment: Record<string, string | undefined>,
  patienceMs?: number,
): Promise<Ledger> {
  if (isDatabaseUrl(state)) return (await postgres()).openPostgres(state, environment, patienceMs);
  const { openSqlite } = await sqlite();
  return openSqlite(resolve(state), sqliteFile(state)).catch(explainFileError);
}

/** For commands that only look, and so must leave no ledger behind. They can read one on a full or read-only disk. */
export async function openLedgerIfAny(
  state: string,
  environment: Record<string, string | undefined>,
): Promise<Ledger | undefined> {
  if (isDatabaseUrl(state))
    return (await (await postgres()).hasPostgresLedger(state)) ? openLedger(state, environment) : undefined;
  const [folder, file] = [resolve(state), sqliteFile(state)];
  if (!existsSync(file)) {
    requireLedgerOfAnswers(folder, file);
    return undefined;
  }
  const { openSqlite, openSqliteCopy } = await sqlite();
  return openSqlite(folder, file)
    .catch((error: Error) =>
      isUnwritable(error) ? openSqliteCopy(folder, file, explained(error)) : Promise.reject(error),
    )
    .catch(explainFileError);
}

/** Version 13 is prebuilt and needs no compiler, but crashes Node 20, on which npm takes 12. Other installers may not. */
function sqlite(): Promise<typeof import("./drivers/open-sqlite.ts")> {
  if (
    Number(process.versions.napi) < 10 &&
    Number.parseInt(createRequire(import.meta.url)("better-sqlite3/package.json").version, 10) > 12
  )
    throw new RowmillError(
      "missing_package",
      "The installed better-sqlite3 needs a later Node. Upgrade Node, or install better-sqlite3@12 beside rowmill.",
    );
  return import("./drivers/open-sqlite.ts");
}

/** pg-boss loads later, but is looked for now, so that no job is started that could not be driven. */
function postgres(): Promise<typeof import("./drivers/open-postgres.ts")> {
  try {
    for (const name of ["pg", "pg-boss"]) createRequire(import.meta.url).resolve(name);
  } catch {
    throw new RowmillError(
      "missing_package",
      "A ledger in PostgreSQL needs two more packages beside rowmill: npm install pg@8 pg-boss@12 (with -g if rowmill is global).",
    );
  }
  return import("./drivers/open-postgres.ts");
}
