import type { Change } from "../ledger.ts";
import type { ServiceTables } from "./service-tables.ts";

type KeyUse = ServiceTables["idempotency_keys"];

/** Records the first use of a key. If it has been used before, returns that use instead. */
export async function claimKey({ db }: Change, use: KeyUse): Promise<KeyUse | undefined> {
  const earlier = await db.selectFrom("idempotency_keys").selectAll().where("key", "=", use.key).executeTakeFirst();
  if (!earlier) await db.insertInto("idempotency_keys").values(use).execute();
  return earlier;
}
