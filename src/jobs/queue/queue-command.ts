import type { Json } from "../../json/json.ts";
import { stringifyJson } from "../../json/stringify-json.ts";
import {
  type AnyJob,
  type Command,
  type Edition,
  hasRunInFull,
  isDrivenByServer,
  isStarted,
  isStarting,
  stateShown,
} from "../../ledger/jobs/job-record.ts";
import type { JobSetup } from "../../ledger/jobs/job-setup.ts";
import { saveJob } from "../../ledger/jobs/jobs.ts";
import type { Change } from "../../ledger/ledger.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { RetryOptions } from "../commands/retry.ts";
import { requireAllRows } from "../drafts/chunks.ts";
import { latestEdition, withBudget } from "../drafts/drafts.ts";
import { jobInForce } from "../in-force.ts";
import type { RunOptions } from "../options.ts";
import { requireIndexes } from "../start/choose-rows.ts";

/** The library's options that can be stored. Leave defaults out, so that a repeat is known however it is spelt. */
export type CommandOptions = Pick<
  RunOptions,
  "budgetUsd" | "sample" | "live" | "deadline" | "pilot" | "skipInvalid" | "yes" | "keepDone" | "urls"
> &
  Pick<RetryOptions, "rows" | "indexes" | "step" | "set" | "note" | "resendUnknown"> & {
    /** Consent to a plan that was shown. One that sends more is refused. */
    agreedRequests?: number;
  };

interface QueueFacts {
  /** Whether some process holds the job's lock. */
  isLocked: boolean;
  /** How many chunks the caller says there are. */
  chunkCount?: number;
  rowCount?: number;
  /** Whether the caller has shown, as by a new idempotency key, that this is no repeat. */
  isNew?: boolean;
}

/** A redo that comes again this soon is a caller's repeat of a slow call, and not a second redo. */
const RESENT_WITHIN_MS = 10 * 60_000;

export async function queueCheck(write: Change, job: AnyJob, { budgetUsd, ...options }: CommandOptions): Promise<void> {
  latestEdition(job);
  if (job.state === "running" || isStarting(job) || isSame(job.command, "check", options)) return;
  await requireAllRows(write.db, job, undefined);
  // A budget makes an unknown price a problem. Once money can be spent, a check does not change it.
  await queue(write, isStarted(job) ? job : withBudget(job, budgetUsd), "check", options);
}

/** Plans a command as it would be carried out, and changes nothing of the job but its check. */
export async function queuePlan(
  write: Change,
  job: AnyJob,
  kind: NonNullable<Command["planOf"]>,
  given: CommandOptions,
  facts: QueueFacts,
): Promise<void> {
  requireIdle(job, facts);
  if (kind === "refresh") requireSource(job);
  const planOf = (kind === "refresh" && !job.applied) || !isStarted(job) ? "start" : kind;
  if (planOf === "start") await requireAllRows(write.db, job, facts.chunkCount, facts.rowCount);
  const command = { ...commandFor(write, job, planOf, withStandingBudget(job, given)), kind: "check" as const, planOf };
  await saveJob(write, { ...job, command, check: undefined });
}

/** A job that was left running by a process which has died is idle too. */
export function requireIdle(job: AnyJob, facts: QueueFacts): void {
  if (isStarting(job) || isDrivenByServer(job) || isRunElsewhere(job, facts))
    throw new RowmillError("job_running", "The job is running, so wait until it has come to rest.");
}

export async function queueStart(write: Change, job: AnyJob, given: CommandOptions, facts: QueueFacts): Promise<void> {
  const options = withStandingBudget(job, given);
  const isWanted = options.agreedRequests !== undefined || !isRepeatedStart(job, options);
  if (!isRunElsewhere(job, facts) && isWanted) await start(write, job, options, facts);
}

function requireSource(job: AnyJob): void {
  if (!(job.applied ?? latestEdition(job)).input.url)
    throw new RowmillError(
      "no_source",
      "The job's rows were sent to it, so there is nothing to read again. Give it an input_url, or new rows and a start.",
    );
}

/** Reads the source of the edition in force again, and leaves any draft as it is. A job that has none in force is started. */
export async function queueRefresh(
  write: Change,
  job: AnyJob,
  given: CommandOptions,
  facts: QueueFacts,
): Promise<void> {
  requireSource(job);
  if (!job.applied) return queueStart(write, job, given, facts);
  const options = withStandingBudget(job, given);
  if (
    isSame(job.command, "refresh", options) ||
    (isUnderWay(job) && isSame(job.lastCommand, "refresh", options) && !facts.isNew)
  )
    return;
  if (job.state === "running" || isStarting(job))
    throw new RowmillError("job_running", "The job is running, so refresh it when it has come to rest.");
  requireBudget(job, job.applied, options);
  await queue(write, withoutCancel(job), "refresh", options);
}

export async function queueRetry(write: Change, job: AnyJob, given: CommandOptions, facts: QueueFacts): Promise<void> {
  const { lastCommand: last } = job;
  const options = withStandingBudget(job, given);
  const isRedo = options.rows !== undefined || options.indexes !== undefined;
  const isDraftStopped = job.draft && last?.kind === "start" && last.id > job.started && job.state !== "running";
  // A start that never took effect is tried again as it was asked for, unless the job has a run of its own to mend.
  if (!isStarted(job) || (isDraftStopped && !isRedo && (job.cancelled || !hasRunInFull(job)))) {
    if (isStarting(job)) return;
    if (!last && job.state === "draft") throw new RowmillError("not_started", "The job is a draft, so start it.");
    return start(write, job, { ...last?.options, budgetUsd: options.budgetUsd }, {});
  }
  const isBusy = isUnderWay(job);
  // Other rows may still be pending. A person who has edited since means the redo anew.
  const isOver =
    (job.state === "finished" || job.reason === "rows_pending") && (job.progress.decided ?? 0) <= job.started;
  const hasJustRedone = isRedo && isOver && write.nowMs - job.stateSinceMs < RESENT_WITHIN_MS;
  if ((isBusy || hasJustRedone) && isSame(last, "retry", options) && !facts.isNew) return;
  if (isBusy || isRunElsewhere(job, facts)) {
    throw new RowmillError("job_running", "The job is running, so retry it when it has come to rest.");
  }
  const { rows } = jobInForce(job).progress;
  if (hasRunInFull(job)) requireIndexes(options.indexes, rows);
  if (job.applied) requireBudget(job, job.applied, options);
  await queue(write, job, "retry", options);
}

async function start(
  write: Change,
  job: AnyJob,
  options: CommandOptions,
  { chunkCount, rowCount }: Partial<QueueFacts>,
): Promise<void> {
  await requireAllRows(write.db, job, chunkCount, rowCount);
  requireBudget(job, job.draft ?? job.applied, options);
  await queue(write, job.draft ? withoutCancel(job) : job, "start", options);
}

/** `edition` is the one that is to run. A job of the command line has none. */
function requireBudget(job: AnyJob, edition: Edition | undefined, { budgetUsd }: CommandOptions): void {
  const monthly = edition ? edition.definition.monthly_budget_usd : job.setup?.month;
  if ((budgetUsd ?? job.budgetMicroUsd ?? monthly) !== undefined) return;
  throw new RowmillError(
    "missing_budget",
    "A job needs a budget to start, so give budget_usd, the most it may spend, or put monthly_budget_usd in its definition.",
  );
}

function commandFor({ revision, nowMs }: Change, job: AnyJob, kind: Command["kind"], options: CommandOptions): Command {
  const edition = kind === "retry" || kind === "refresh" ? job.applied : (job.draft ?? job.applied);
  return { id: revision, kind, options, edition: edition?.number, queuedAtMs: nowMs, tries: 0 };
}

/** Takes the place of any command that is waiting. */
function queue(write: Change, job: AnyJob, kind: Command["kind"], options: CommandOptions): Promise<void> {
  const command = commandFor(write, job, kind, options);
  return saveJob(write, {
    // A caller's budget stands even if its command is refused. The command line's job is left as it was until it starts.
    ...withBudget(job, job.caller && options.budgetUsd),
    command,
    lastCommand: kind === "check" ? job.lastCommand : command,
    check: kind === "retry" ? job.check : undefined,
  });
}

/** Whether a start has nothing to add. A paused job is always tried again, and a cancelled one only with a new draft. */
function isRepeatedStart(job: AnyJob, options: CommandOptions): boolean {
  const { command, draft, lastCommand: last } = job;
  const state = stateShown(job);
  const isEdited = draft !== undefined && draft.number !== last?.edition;
  if (state === "cancelled") return !isEdited || !last || job.state === "running";
  const queued: CommandOptions | undefined = command?.kind === "start" ? command.options : undefined;
  const isInFull = queued ? !queued.sample : !draft && hasRunInFull(job);
  // A sample's start that arrives late must not cut the whole job down to it.
  if (isInFull && (options.sample || state === "finished")) return true;
  if (isEdited || !last || !(state === "finished" || isUnderWay(job))) return false;
  const { budgetUsd }: CommandOptions = last.options;
  return last.kind === "start"
    ? isSame(last, "start", options)
    : isInFull && (options.budgetUsd ?? budgetUsd) === budgetUsd;
}

/** A cancel is of the run that it stopped, and does not bind new rows or a new definition. */
export function withoutCancel<Job extends AnyJob>(job: Job): Job {
  return {
    ...job,
    ...(job.cancelled && { cancelled: false, state: "paused" }),
    setup: job.setup && outsideCancel(job.setup),
  };
}

function outsideCancel(setup: JobSetup): JobSetup {
  const { runSettings, inForce } = setup;
  return {
    ...setup,
    runSettings: { ...runSettings, only: runSettings.only && { ...runSettings.only, wasCancelled: false } },
    inForce: inForce && { ...inForce, setup: outsideCancel(inForce.setup) },
  };
}

function withStandingBudget(
  { caller, budgetMicroUsd }: AnyJob,
  { budgetUsd, ...options }: CommandOptions,
): CommandOptions {
  return {
    ...options,
    budgetUsd: budgetUsd ?? (caller && budgetMicroUsd !== undefined ? budgetMicroUsd / 1e6 : undefined),
  };
}

function isUnderWay(job: AnyJob): boolean {
  return isStarting(job) || (isDrivenByServer(job) && !job.cancelled);
}

function isRunElsewhere(job: AnyJob, { isLocked }: QueueFacts): boolean {
  return isLocked && job.state === "running" && !job.command && !job.isServed;
}

function isSame(command: Command | undefined, kind: Command["kind"], options: CommandOptions): boolean {
  return (
    command?.kind === kind &&
    !command.planOf &&
    stringifyJson(command.options as Json, "sorted") === stringifyJson(options, "sorted")
  );
}
