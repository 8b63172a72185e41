import type { WrittenJob } from "../../definition/written-job.ts";
import type { Advice, Remedy } from "../../problems/remedies.ts";
import type { JobProgress, JobSetup, JobState } from "./job-setup.ts";

/** A job at any point of its life, whichever shell made it. */
export interface AnyJob {
  name: string;
  /** What the name belongs to: the path of TARGET, relative to the ledger's folder where it has one. */
  target: string;
  /** For people. Empty where the name serves. */
  title: string;
  state: JobState;
  stateSinceMs: number;
  /**
   * Why it paused, or why its last command was refused, as a code, with `message` saying what to do.
   * Set on a running job, it holds back new batches while the open ones are collected.
   */
  reason: string;
  message: string;
  remedy?: Remedy;
  budgetMicroUsd: number | undefined;
  /** These two come with the first start. */
  setup?: JobSetup;
  progress?: JobProgress;
  /** Checked before every create. */
  cancelled: boolean;
  /** The revision of the latest start. An unsent batch from before it was packed on other settings, and is not sent. */
  started: number;
  /** The revision of the latest `retry`. Pilots from before it are forgiven. */
  retried: number;
  /** Raised by whatever wakes the job, so that a task which did not see the cause cannot put it back to sleep. */
  version: number;
  nextAtMs: number | undefined;
  /** Present for a job that was made through the service. Any other is described by its user's own files. */
  caller?: Caller;
  /** The edition that the latest start in full put in force. */
  applied?: Edition;
  /** What the next start will run. Until then nothing that is served depends on it. */
  draft?: Edition;
  /** Waits for a server, and stays until it has taken effect or been refused. */
  command?: Command;
  /** The latest start or retry to be queued, so that a repeat of it is known. */
  lastCommand?: Command;
  /** What the latest check or start found. An edit removes it. */
  check?: StoredCheck;
  delivery?: Delivery;
  /** When its caller's `schedule` next fires. */
  scheduledAtMs?: number;
  /** Whether servers drive the present run: each run of a caller's job, and of any other those that they were asked for. */
  isServed: boolean;
}

/** A job that has been started, which is all that the engine sees. */
export interface JobRecord extends AnyJob {
  setup: JobSetup;
  progress: JobProgress;
}

/** How far a run has come in writing its results back. */
export interface Delivery {
  /** That of the run. */
  started: number;
  /** See `resultsStamp`. Those results have been delivered, or have met `failure`. */
  stamp?: string;
  written: number;
  /** Records that have been deleted, and those that the sink would not take. */
  gone: number;
  refused: number;
  failure?: Advice & { code: string };
}

export interface Schedule {
  cron: string;
  timezone: string;
}

export interface Caller {
  createdAtMs: number;
  /** The address at which it reached the server. */
  baseUrl: string;
  webhook?: { url: string; token: string };
  schedule?: Schedule;
}

/** A definition together with its rows. It names no path. */
export interface Edition {
  /** Higher for each edit. */
  number: number;
  definition: WrittenJob;
  input: Input;
  /** What the definition may name with `{ file }`, in the order of their names. */
  files?: UploadedFile[];
  /** The steps that were in force before these, until a run of these has finished. */
  earlierSteps?: WrittenJob["steps"];
}

export interface UploadedFile {
  name: string;
  blobKey: string;
  sha256: string;
  bytes: number;
}

export interface Input {
  /** Its extension picks the format. */
  name: string;
  /** Absent until `url` has been fetched or `chunks` joined, which the next check or start does. */
  blobKey?: string;
  sha256?: string;
  /** A URL or `bubble:TYPE`, which a refresh reads again. */
  url?: string;
  /** See `SourceBytes`, and `Passage`. */
  version?: string;
  endsInNewline?: boolean;
  /** The constraints that it was read under, as JSON. */
  readUnder?: string;
  /** The `input_number` of its chunks, and how many chunks and rows were promised. */
  chunks?: { number: number; count?: number; rows?: number };
}

export interface Command {
  /** The revision that queued it. */
  id: number;
  kind: "check" | "start" | "refresh" | "retry" | "compare";
  /** For a check: the command whose plan it gives, without carrying that out. */
  planOf?: "start" | "refresh" | "retry";
  /** Those of the library's `check`, `run` or `retry`. */
  options: object;
  /** The number of the edition that it acts on, if the job has editions. */
  edition?: number;
  queuedAtMs: number;
  /** How often a server has begun on it. */
  tries: number;
}

/** The problems, and after them the warnings, are in a blob, in pages. */
export interface StoredCheck {
  /** That of the command which made it. */
  id?: number;
  rows: number;
  requests: number;
  /** These four are absent from a check that format 1 stored. */
  why?: string;
  replaces?: number;
  repairs?: number;
  canKeep?: boolean;
  alreadyDone: number;
  batches: number;
  bytes?: number;
  estimatedCostUsd: number | null;
  maxCostUsd: number | null;
  deadlineCostUsd?: number;
  notes: Advice[];
  /** Whether every problem is one row's, so that the other rows can run. */
  isSkippable: boolean;
  blobKey: string;
  problems: number;
  warnings: number;
  /** Where each page starts in the blob, and where the last ends. */
  pageOffsets: number[];
}

export function blankJob(name: string, nowMs: number): AnyJob {
  return {
    name,
    target: "",
    title: "",
    state: "draft",
    stateSinceMs: nowMs,
    reason: "",
    message: "",
    budgetMicroUsd: undefined,
    cancelled: false,
    started: 0,
    retried: 0,
    version: 0,
    nextAtMs: undefined,
    isServed: false,
  };
}

export function isStarted(job: AnyJob | undefined): job is JobRecord {
  return job?.setup !== undefined;
}

/** Whether more than a sample has been started. */
export function hasRunInFull(job: AnyJob | undefined): job is JobRecord {
  return (job?.setup?.inForce?.setup ?? job?.setup)?.runSettings.sample === 0;
}

/** The most that a job may have spent by the end of its present run. */
export function budgetOf({
  budgetMicroUsd,
  setup,
}: Pick<AnyJob, "budgetMicroUsd"> & { setup?: Pick<JobSetup, "month"> }): number | undefined {
  const ofMonth = setup?.month && setup.month.spentBeforeMicroUsd + setup.month.budgetMicroUsd;
  return ofMonth === undefined ? budgetMicroUsd : Math.min(ofMonth, budgetMicroUsd ?? Infinity);
}

export function isDrivenByServer({ state, isServed }: AnyJob): boolean {
  return state === "running" && isServed;
}

/** Whether a start or a retry is queued. */
export function isStarting({ command }: AnyJob): boolean {
  return command !== undefined && command.kind !== "check";
}

/** A command counts from when it is accepted, so that the reply to it never shows the state before it. */
export function stateShown(job: AnyJob): JobState {
  return isStarting(job) ? "running" : job.cancelled ? "cancelled" : job.state;
}
