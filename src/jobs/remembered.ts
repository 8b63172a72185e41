import type { SourceQuery, SourceState } from "../connectors/sources/source.ts";
import type { Step } from "../definition/job-schema.ts";
import type { FileRef } from "../definition/written-job.ts";
import type { JsonObject } from "../json/json.ts";
import type { JobRecord } from "../ledger/jobs/job-record.ts";

/** With a data file these describe one step, named `result`. With a job they override it. */
export interface JobFlags extends Pick<Step, "provider" | "kind" | "model" | "format"> {
  prompt?: string | FileRef;
  system?: string | FileRef;
  /** A data file, in place of the job's own. */
  input?: string;
  /** A JSON Schema, or the path of one. */
  schema?: JsonObject | string;
  images?: string[];
  /** Such as `max_output_tokens=2000`. A step's name and a dot in front limit one to that step. */
  set?: string[];
  key?: string[];
  /** Paths whose extensions pick their formats. */
  out?: string[];
  encoding?: string;
  delimiter?: string;
  sheet?: string;
  headerRow?: number;
}

/** What the ledger keeps of how a job was last asked for. Paths are relative to the job's folder. */
export interface Remembered {
  flags: JobFlags;
  input?: string;
  /** For an input that is not a path. */
  source?: SourceState & SourceQuery;
  /** Those that it named with `{ file }`. */
  files?: string[];
  mediaDir?: string;
  /** The job's own `budget_usd`. A change to it takes effect; otherwise a `--budget` given since stands. */
  ownBudgetUsd?: number;
  skipInvalid: boolean;
  rawCells: boolean;
  /** Whether its plan was made with `keepDone`. */
  keepDone?: boolean;
  /** The job's own `name`. It differs from its name in the ledger if it was given after the first run. */
  ownName?: string;
  stepsDigest?: string;
}

export function rememberedOf(record: JobRecord | undefined): Remembered | undefined {
  return record?.setup.remembered as Remembered | undefined;
}
