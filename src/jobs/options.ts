import type { ProgramJob } from "../definition/program/program-job.ts";
import type { Clock } from "../threads/clock.ts";
import type { JobStatus } from "./job-status.ts";
import type { JobFlags } from "./remembered.ts";
import type { CheckReport } from "./start/check-report.ts";

/**
 * The path of a job file or a data file; a job as an object; or the name of a job that the ledger
 * holds, which is then taken as it was last planned.
 */
export type Target = string | ProgramJob | { name: string };

export interface LedgerOptions {
  /** A folder or a `postgres://` URL. Default: `ROWMILL_STATE`, else `.rowmill` beside the target. */
  state?: string;
  /** The job's name in the ledger. Default: the file name of the target, or of its input. */
  name?: string;
  /** Where keys and hosts are read from. Default: `process.env`. */
  environment?: Record<string, string | undefined>;
  /** For a job given as an object: where its relative paths start. Default: the current folder. `false` forbids local images and `{ file }`. */
  folder?: string | false;
  signal?: AbortSignal;
}

export type Progress =
  | { phase: "checking"; rows: number }
  | { phase: "planned"; report: CheckReport }
  | { phase: "running"; status: JobStatus }
  | { phase: "writing" };

export interface PlanOptions extends LedgerOptions, JobFlags {
  /** The rows, as objects, in place of an input file. */
  rows?: Iterable<object> | AsyncIterable<object>;

  /** The most the job may spend over all its runs. It is remembered. */
  budgetUsd?: number;
  /** Only this many rows, spread over the file. */
  sample?: number;
  /** Use the ordinary endpoint, at its full price. */
  live?: boolean;
  /** Finish by then, sending live what Batch will not return in time: `6h`, `17:30`, an ISO time, or `none`. */
  deadline?: string;
  /** Whether a few requests go ahead of a large new step. Default: true. */
  pilot?: boolean;
  /** Cells that are done stay, though their step has changed. The new step serves new and changed rows. */
  keepDone?: boolean;
  /** Try each media URL too. */
  urls?: boolean;
  onProgress?(progress: Progress): void;
}

export interface DriveOptions {
  /** False does what can be done now, and returns. Default: true. */
  wait?: boolean;
  /** A fixed wait in place of every adaptive wait and backoff. */
  pollMs?: number;
  /** How long an unanswered create must stay unlisted before it is sent again. Default: 5 minutes. */
  settleMs?: number;
  /** For tests on virtual time. */
  clock?: Clock;
  onProgress?(progress: Progress): void;
}

export interface OutputOptions {
  /** Leave cells that a spreadsheet would run as formulas as they are. */
  rawCells?: boolean;
  /** Go on even if a feed, or an input that is fetched, loses a large share of its rows. */
  allowShrink?: boolean;
}

export interface RunOptions extends PlanOptions, DriveOptions, OutputOptions {
  /** Spend without asking. Otherwise new spending needs `confirm`, or a budget if it replaces little. */
  yes?: boolean;
  /** Asked before any new spending. */
  confirm?(report: CheckReport): boolean | Promise<boolean>;
  /** Run the good rows. The bad ones come out as `invalid`. */
  skipInvalid?: boolean;
}
