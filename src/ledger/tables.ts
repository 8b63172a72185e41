import type { Remedy } from "../problems/remedies.ts";
import type { BatchState } from "./batches/batch.ts";
import type { JobState } from "./jobs/job-setup.ts";
import type { ServiceTables } from "./service/service-tables.ts";

/** The ledger as SQL sees it. Times are Unix milliseconds, flags are 0 or 1, and `json` marks the text of `toStoredJson`. */
export interface Tables extends ServiceTables {
  ledger: { format: number; revision: number; clock_at: number };
  jobs: JobRow;
  batches: BatchRow;
  removed_batches: ChargeRow;
  manifests: ManifestRow;
  replies: { batch_id: number; nth: number; lines: Uint8Array };
  queues: { key: string; limits: string };
  setbacks: { definition: string; setback: string };
  decisions: DecisionRow;
  deliveries: { job: string; sink: string; id: string; digests: string; unsure: string | null };
  uploads: { key: string; remote_id: string };
  events: { id: number; job: string; at: number; code: string; message: string; detail: string };
}

/** A lift frees cells for a redo. A carry gives pinned cells the names that a new definition knows their rows by. */
export type DecisionKind = "edit" | "approval" | "restore" | "lift" | "carry";

/** One command's decision about cells, which are in its blobs. Rows are only ever added, or removed with their job. */
export interface DecisionRow {
  id: number;
  /** See `jobHash`. A plan knows its job by that alone. */
  job_hash: string;
  kind: DecisionKind;
  at: number;
  /** Names its blobs. */
  token: string;
}

export interface JobRow {
  name: string;
  target: string;
  title: string;
  state: JobState;
  state_since: number;
  reason: string;
  message: string;
  remedy: Remedy | null;
  budget_micro_usd: number | null;
  /** json */
  setup: string | null;
  /** json */
  progress: string | null;
  cancelled: number;
  started: number;
  retried: number;
  version: number;
  next_at: number | null;
  /** json, as are the next five. */
  caller: string | null;
  applied: string | null;
  draft: string | null;
  command: string | null;
  last_command: string | null;
  last_check: string | null;
  is_served: number;
  /** json */
  delivery: string | null;
  /** When its schedule next fires. */
  scheduled_at: number | null;
  /** The revision at which a caller made it. */
  made: number | null;
  /** The job's `version` at its latest webhook. Null for a job that wants none. */
  announced_version: number | null;
}

export interface BatchRow {
  id: number;
  job: string;
  /** For a batch of a comparison, the job that pays. */
  compared_for: string | null;
  token: string;
  provider: string;
  queue: string;
  definition: string;
  /** json */
  spec: string;
  live: number;
  pilot: number;
  twin: number;
  cancelling: number;
  state: BatchState;
  state_since: number;
  version: number;
  next_at: number | null;
  remote_id: string | null;
  submitted_at: number | null;
  /** json */
  notes: string;
  requests: number;
  queue_load: number;
  reserved_micro_usd: number;
  cost_micro_usd: number;
  done: number;
  failed: number;
  again: number;
  billed: number;
  unpriced: number;
  billed_items: number;
  estimated_tokens: number;
  input_tokens: number;
  output_tokens: number;
  result_bytes: number;
  fees_micro_usd: number;
  cached_tokens: number;
  cache_write_tokens: number;
}

/** All that is kept of a removed job's batch. */
export type ChargeRow = Pick<
  BatchRow,
  | ("id" | "job" | "spec" | "live" | "submitted_at" | "state_since" | "done" | "billed" | "unpriced")
  | ("input_tokens" | "output_tokens" | "cost_micro_usd" | "fees_micro_usd")
>;

interface ManifestRow {
  id: number;
  lane: string;
  revision: number;
  requests: number;
  fingerprints: Uint8Array;
  positions: Uint8Array;

  /** json; null while the batch is open. */
  verdicts: string | null;
  outcomes: Uint8Array | null;
  answers: string | null;
  /** Whether its verdicts already hold the judgement of each answer, as those of format 1 do. */
  judged: number;
  /** json; null unless some of its answers are damaged. */
  damaged: string | null;
}
