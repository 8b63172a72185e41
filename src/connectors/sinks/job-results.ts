import type { Job } from "../../definition/job-schema.ts";
import type { MediaFile } from "../../media/media-file.ts";
import type { Cell, Detected } from "../formats/table.ts";

export type RowStatus = "done" | "failed" | "pending" | "skipped" | "invalid" | "blocked";

/** What decides the columns of a job's outputs. It is known before anything is sent. */
export interface ResultLayout {
  /** Its paths are absolute, and `outputs` is filled in. */
  job: Job;
  columns: string[];
  /** See `Table.writtenHeaders`. */
  writtenHeaders: Record<string, string>;
  detected: Detected;
  steps: StepLayout[];
  /** A file of ready-made requests that goes out as result lines. Its one column is `custom_id`. */
  resultLines: boolean;
}

export interface StepLayout {
  name: string;
  /** The top-level fields of the step's schema, if it has one. */
  fields?: string[];
  yields: "text" | "image" | "embedding" | "files";
  runIds: boolean;
  /** The columns of other steps that its request reads, and that its `when` and its checks read. Absent if there are none. */
  reads?: { asked: string[]; when: string[]; checks?: string[] };
  /** Whether its answers may be judged or repaired. */
  followsUp?: true;
  /** The most requests that one cell can need. Absent for 1. */
  rounds?: number;
}

export interface StepResult {
  status: RowStatus;
  /** JSON when the step has a schema or yields an embedding. Empty unless done. */
  text: string;
  /** Empty unless done. */
  media: readonly MediaFile[];
  /** `code: sentence`, or empty. */
  error: string;
  runId: string;
  /** The provider's result line, with its media put back as base64. Only under `resultLines`. */
  line?: string;
}

/** What an output's templates may read of a cell as `<step>_<fact>`. No table has these unasked. */
export const OPTIONAL_FACTS = [
  "model",
  "cost_usd",
  "input_tokens",
  "output_tokens",
  "sources",
  "edited",
  "approved",
  "stale",
] as const;
export type OptionalFact = (typeof OPTIONAL_FACTS)[number];

export interface OptionalColumn {
  name: string;
  step: number;
  fact: OptionalFact;
}

export interface ResultRow {
  index: number;
  /** The number that a spreadsheet shows. */
  number: number;
  cells: Cell[];
  /** One for each step. */
  results: StepResult[];
  /** One for each optional column that the output at hand reads. */
  optional?: Cell[];
}

/** All of a job's rows, without their results. Each method reads those at ascending `indexes`. */
export interface InputRows {
  count: number;
  /** By default every row. */
  read(indexes?: number[]): AsyncIterable<{ indexes: number[]; rows: Cell[][] }>;
  /** Whether any cell holds the job's own output. */
  hasOriginals: boolean;
  /** With the original in each cell that holds the job's own output. */
  readOriginals(indexes: number[]): AsyncIterable<{ indexes: number[]; rows: Cell[][] }>;
}

/** A job's rows and results at one moment. */
export interface JobResults extends ResultLayout {
  name: string;
  rowCount: number;
  /** Whole, also for a sample. */
  input: InputRows;
  counts: Record<RowStatus, number>;
  /** The same, with the rows of a group counted once. */
  groupedCounts: Record<RowStatus, number>;
  stepCounts: Record<RowStatus, number>[];
  spentUsd: number;
  /** Commonest first. */
  errors: { code: string; check?: string; message: string; count: number }[];
  /** Needs no read. */
  statusAt(index: number, step: number): RowStatus;
  /** Every row in order, or those at ascending `indexes`, a few at a time. May be called again. */
  chunks(indexes?: Uint32Array): AsyncIterable<ResultRow[]>;
  /** For a reader that has met damaged media. From then on the rows that it touches are failed. False if there are none. */
  findDamage?(): Promise<boolean>;
  /** Changes when a read finds damage, which outdates `counts` and what was read before. */
  damageChanges?(): number;
  /** The same rows, with their `optional` cells. */
  withOptional?(rows: ResultRow[], columns: OptionalColumn[]): Promise<ResultRow[]>;
  /** The rows at ascending `indexes`. */
  rowsAt(indexes: number[]): Promise<ResultRow[]>;
  /** For each of some rows, its forms with values that must no longer be published. */
  withdrawn(rows: ResultRow[]): Promise<ResultRow[][]>;
}

/** A value in one text, for a person to read. */
export function valueText({ text, media }: Pick<StepResult, "text" | "media">): string {
  return text || media.map(({ name }) => name).join("\n");
}
