import { sql } from "kysely";
import type { Change, Sql } from "../ledger.ts";
import type { ServiceTables } from "./service-tables.ts";

export type Chunk = ServiceTables["chunks"];

export function findChunk(db: Sql, { job, input_number, chunk_index }: Chunk): Promise<Chunk | undefined> {
  return ofInput(db, job, input_number).selectAll().where("chunk_index", "=", chunk_index).executeTakeFirst();
}

export async function saveChunk({ db }: Change, chunk: Chunk): Promise<void> {
  await db
    .insertInto("chunks")
    .values(chunk)
    .onConflict((known) => known.columns(["job", "input_number", "chunk_index"]).doUpdateSet(chunk))
    .execute();
}

/** In row order. */
export function chunksOf(db: Sql, job: string, inputNumber: number): Promise<Chunk[]> {
  return ofInput(db, job, inputNumber).selectAll().orderBy("chunk_index").execute();
}

export async function highestInputNumber(db: Sql, job: string): Promise<number> {
  const chunks = db.selectFrom("chunks").select("input_number").where("job", "=", job);
  return (await chunks.orderBy("input_number", "desc").limit(1).executeTakeFirst())?.input_number ?? 0;
}

interface ChunkTotals {
  received: number;
  rows: number;
  /** One more than the highest index. */
  span: number;
}

export async function chunkTotals(db: Sql, job: string, inputNumber: number | undefined): Promise<ChunkTotals> {
  if (inputNumber === undefined) return { received: 0, rows: 0, span: 0 };
  return ofInput(db, job, inputNumber)
    .select([
      sql<number>`cast(count(*) as integer)`.as("received"),
      sql<number>`cast(coalesce(sum(row_count), 0) as double precision)`.as("rows"),
      sql<number>`cast(coalesce(max(chunk_index) + 1, 0) as integer)`.as("span"),
    ])
    .executeTakeFirstOrThrow();
}

function ofInput(db: Sql, job: string, inputNumber: number) {
  return db.selectFrom("chunks").where("job", "=", job).where("input_number", "=", inputNumber);
}
