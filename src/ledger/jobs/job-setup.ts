import type { JsonObject } from "../../json/json.ts";
import type { Advice } from "../../problems/remedies.ts";
import type { BatchSpec } from "../batches/batch.ts";

export type JobState =
  /** Made through the service, and not started. Its caller moves it on. */
  | "draft"
  /** Work is due or open. The engine moves it on; after a crash it stays so, and the next driver carries on. */
  | "running"
  /** Needs a person. The next `run` starts it again. */
  | "paused"
  /** Stopped on request. Only `retry` starts it again. */
  | "cancelled"
  /** No row is pending, and the outputs were written. */
  | "finished";

/** What the latest `run` or `retry` asked for. */
export interface JobSetup {
  planId: string;
  /** Equal when planning again would give the same plan. */
  planSignature: string;
  /** The lanes of the requests that the run is about. */
  lanes: BatchSpec["lane"][];
  /** Blob prefixes of the segments that retries and a pipeline's runs have added to the plan, oldest first. */
  segments: string[];
  /** Blob prefixes of the job's past cells, oldest first. */
  history?: string[];
  /** Blob prefixes of the segments of earlier plans whose bodies this plan may still send. */
  inherited?: string[];
  runSettings: RunSettings;
  /** Its `monthly_budget_usd`, and what it had spent before the month in which this run began. */
  month?: { budgetMicroUsd: number; spentBeforeMicroUsd: number };
  /** The app that the run writes results back to. It is not over until it has. */
  delivers?: string;
  /** The number of the edition that it runs, if the job has editions. */
  edition?: number;
  /** How the job was described, for the commands that are later given TARGET alone. */
  remembered: JsonObject;
  /** Present when this is a trial: the job as it stands apart from it. */
  inForce?: InForce;
  /** Whether the latest trial had another definition than the one in force. */
  isTrialWaiting?: true;
  /** What damage has taken since the job was started. The cells of a lost plan are not carried to the next. */
  lost?: "plan" | "history";
}

export interface InForce extends Advice {
  setup: JobSetup;
  progress: JobProgress;
  /** A job that was running is taken up again by its next run. */
  state: JobState;
  reason: string;
}

export interface RunSettings {
  live: boolean;
  pilot: boolean;
  /** `given` is as it was typed, so that the same words again do not move it. */
  deadline?: { given: string; atMs: number };
  /** The rows of the sample, or 0 for all. */
  sample: number;
  /** For a retry: what it was asked, so that asking the same again resumes it. */
  asked?: string;
  /** Give up on the parked batches that still cannot be found. */
  resendUnknown?: true;
  /** For a retry of chosen rows or one step. No other request is sent, and a cancelled job ends cancelled again. */
  only?: {
    rows?: number[];
    step?: string;
    wasCancelled: boolean;
    /** The cells that those read are run too, and not those that read them. */
    isComparison?: true;
  };
}

export interface Counts {
  done: number;
  failed: number;
  pending: number;
  skipped: number;
  invalid: number;
  /** Cells whose input has failed. Format 1 has none. */
  blocked: number;
}

/** A cell may be both edited and approved, and stale too. */
export type PinCounts = Record<"edited" | "approved" | "restored" | "stale" | "without_row", number>;

/** Its message is one example. */
export interface ErrorCount extends Advice {
  code: string;
  /** For `check_failed`, which is counted for each check. */
  check?: string;
  count: number;
}

/** What the engine last saw, so that `status` reads one row at any size of job. */
export interface JobProgress {
  rows: number;
  counts: Counts;
  /** With the rows of a group counted once. Format 1 has none. */
  groupedCounts?: Counts;
  /** The same for each step. */
  steps?: (Counts & { name: string })[];
  errors: ErrorCount[];
  /** Done cells whose redo, in this retry, failed. */
  failedRedos?: number;
  /** These two are absent unless the job has had a decision. The second is the latest one that the counts include. */
  pins?: PinCounts;
  decided?: number;
  /** The newest change to a manifest that the counts include. */
  revision: number;
  /** Why rows that are pending are not being sent. */
  waiting?: { what: string; sinceMs: number };
  /** These two hold the time of the deadline that they are about: from when the rest goes live, and once it has passed. */
  lateFor?: number;
  missed?: number;
  /** Whether all that is left of the run is for its driver to write results back. */
  awaitsDelivery?: boolean;
  /** Other jobs' open batches that this one waits for. */
  awaited?: number[];
  outputs?: OutputRecord[];
  /** Equal while the outputs are as they were written. */
  outputsStamp?: string;
}

export interface OutputRecord {
  path: string;
  rows: number;
  guardedCells: number;
  warnings: { code: string; message: string; index?: number; row?: number; column?: string }[];
  error?: { code: string; message: string };
}
