import type { Sql } from "../ledger.ts";
import { joinJobTables } from "./002-jobs.ts";
import { judgeOnReading } from "./002-manifests.ts";
import { execute, type SqlTypes } from "./migration.ts";

const JSON_COLUMNS = {
  jobs: ["setup", "progress", "caller", "applied", "draft", "command", "last_command", "last_check"],
  batches: ["spec", "notes"],
  manifests: ["verdicts"],
  queues: ["limits"],
};

export async function cellsAndOneJobRecord(db: Sql, { bytes }: SqlTypes): Promise<void> {
  await joinJobTables(db);
  await judgeOnReading(db);
  await execute(db, [
    "alter table manifests add column damaged text",
    "create index manifests_damaged on manifests (id) where damaged is not null",
    "alter table ledger add column clock_at bigint not null default 0",
    "alter table queues rename column learnt to limits",
    "alter table batches add column fees_micro_usd double precision not null default 0",
    "alter table batches add column cached_tokens double precision not null default 0",
    "alter table batches add column cache_write_tokens double precision not null default 0",
    `create table replies (batch_id bigint not null, nth bigint not null, lines ${bytes} not null, primary key (batch_id, nth))`,
    "alter table batches add column compared_for text",
    "create index batches_compared_for on batches (compared_for) where compared_for is not null",
    `create table removed_batches (
      id bigint primary key, job text not null, spec text not null, live integer not null,
      submitted_at bigint, state_since bigint not null, done double precision not null,
      billed double precision not null, unpriced double precision not null,
      input_tokens double precision not null, output_tokens double precision not null,
      cost_micro_usd double precision not null, fees_micro_usd double precision not null)`,
    // SQLite cannot alter a primary key.
    `create table numbered_chunks (
      job text not null, input_number bigint not null, chunk_index bigint not null,
      blob_key text not null, row_count bigint not null, primary key (job, input_number, chunk_index))`,
    "insert into numbered_chunks select job, 0, chunk_index, blob_key, row_count from chunks",
    "drop table chunks",
    "alter table numbered_chunks rename to chunks",
    `create table decisions (
      id bigint primary key, job_hash text not null, kind text not null, at bigint not null, token text not null)`,
    "create index decisions_of_job on decisions (job_hash, id)",
    `create table deliveries (
      job text not null, sink text not null, id text not null, digests text not null, unsure text,
      primary key (job, sink, id))`,
    "alter table jobs add column delivery text",
    "alter table jobs add column scheduled_at bigint",
    // The text inside is not touched, and a null stays null.
    ...Object.entries(JSON_COLUMNS).map(([table, columns]) => {
      const wrapped = columns.map((column) => `${column} = '{"format":2,"value":' || ${column} || '}'`);
      return `update ${table} set ${wrapped.join(", ")}`;
    }),
  ]);
}
