import { isDeepStrictEqual } from "node:util";
import { fromStoredJson, toStoredJson } from "../../json/stored-json.ts";
import { type Advice, adviceOf, type Message } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { wakeBatches } from "../batches/batches.ts";
import { AT_ONCE, type Change, type Sql } from "../ledger.ts";
import type { JobRow } from "../tables.ts";
import type { Edition } from "./job-record.ts";
import { type AnyJob, blankJob, type Command, type Input, isStarted, type JobRecord } from "./job-record.ts";
import type { JobProgress, JobSetup, JobState } from "./job-setup.ts";
import { isSideJob, payerOf } from "./side-jobs.ts";

export const NO_REASON = { reason: "", message: "", remedy: undefined };

export async function findAnyJob(db: Sql, name: string): Promise<AnyJob | undefined> {
  const row = await db.selectFrom("jobs").selectAll().where("name", "=", name).executeTakeFirst();
  return row && jobOf(row);
}

/** Only if it has been started. */
export async function findJob(db: Sql, name: string): Promise<JobRecord | undefined> {
  const job = await findAnyJob(db, name);
  return isStarted(job) ? job : undefined;
}

/** Those that have been started, the latest start first. */
export async function listJobs(db: Sql): Promise<JobRecord[]> {
  return (await startedJobs(db)).filter(({ name }) => !isSideJob(name));
}

/** The variants of a job's comparison that has not ended. */
export async function sideJobsOf(db: Sql, job: string): Promise<JobRecord[]> {
  return (await startedJobs(db)).filter(({ name }) => isSideJob(name) && payerOf(name) === job);
}

/** Side jobs too. */
export async function startedJobs(db: Sql): Promise<JobRecord[]> {
  return (await db.selectFrom("jobs").selectAll().orderBy("started", "desc").execute()).map(jobOf).filter(isStarted);
}

/** Drafts too. A caller's job keeps the place that it was made in, and any other moves to the front with each start. */
export async function allJobNames(db: Sql): Promise<string[]> {
  const jobs = db.selectFrom("jobs").select("name");
  const rows = await jobs.orderBy((job) => job.fn.coalesce("made", "started"), "desc").execute();
  return rows.map(({ name }) => name).filter((name) => !isSideJob(name));
}

/** The jobs that servers have work to do for, each with the id of its command if it has one. The oldest command is first. */
export async function jobsToServe(db: Sql): Promise<Map<string, number | undefined>> {
  const rows = await db
    .selectFrom("jobs")
    .select(["name", "command"])
    .where((job) => job.or([job("command", "is not", null), job.and({ state: "running", is_served: 1 })]))
    .execute();
  const jobs = rows.map(({ name, command }) => [name, parsed<Command>(command)?.id] as const);
  return new Map(jobs.sort(([, one = 0], [, other = 0]) => one - other));
}

/** Writes the whole record, so `job` must be new or have been read in the same change. */
export async function saveJob({ db, revision }: Change, job: AnyJob): Promise<void> {
  const row = rowOf(job);
  await db
    .insertInto("jobs")
    .values({ ...row, made: job.caller ? revision : null, announced_version: job.caller?.webhook ? 0 : null })
    .onConflict((known) => known.column("name").doUpdateSet(row))
    .execute();
}

interface JobStart extends Pick<JobRecord, "name" | "target" | "budgetMicroUsd" | "setup" | "progress"> {
  /** The queued command that this start carries out, if any. */
  commandId: number | undefined;
  /** For a refresh: the rows that its source gave, which take the place of those in force. */
  refreshed?: Input;
}

/**
 * Sets the job running on new settings. Only a retry lifts a cancel, unless that was of a trial alone. Its command is cleared in
 * the same change, so a crash can neither lose that command nor have it carried out twice.
 */
export async function startJob(
  change: Change,
  { commandId, refreshed, ...start }: JobStart,
  isRetry: boolean,
): Promise<void> {
  const { db, revision, nowMs } = change;
  const job = (await findAnyJob(db, start.name)) ?? blankJob(start.name, nowMs);
  const isQueued = commandId !== undefined;
  if (isQueued && job.command?.id !== commandId) {
    throw new RowmillError("cancelled", "The command was cancelled or replaced while its rows were being checked.");
  }
  const appliesDraft = isQueued && !isRetry && start.setup.runSettings.sample === 0 && job.command?.kind !== "refresh";
  await saveJob(change, {
    ...(refreshed ? withRefreshed(job, refreshed) : job),
    ...start,
    setup: { ...start.setup, edition: isRetry ? job.setup?.edition : job.command?.edition },
    ...NO_REASON,
    ...(job.setup?.inForce?.state === "finished" && { cancelled: false }),
    ...(isRetry && { cancelled: false, retried: revision }),
    ...(isQueued && { command: undefined }),
    ...(appliesDraft && { applied: appliedNext(job), draft: undefined }),
    state: "running",
    stateSinceMs: nowMs,
    started: revision,
    version: revision,
    nextAtMs: AT_ONCE,
    isServed: isQueued || job.caller !== undefined,
  });
}

function appliedNext({ draft, applied }: AnyJob): Edition | undefined {
  if (!draft || !applied) return draft ?? applied;
  const { steps } = applied.definition;
  return { ...draft, earlierSteps: isDeepStrictEqual(steps, draft.definition.steps) ? applied.earlierSteps : steps };
}

/** A draft that has only another definition goes on with the newest rows. */
export function withRefreshed(job: AnyJob, input: Input): AnyJob {
  const { applied, draft } = job;
  const hasSameRows = draft && draft.input.blobKey === applied?.input.blobKey;
  return { ...job, applied: applied && { ...applied, input }, draft: hasSameRows ? { ...draft, input } : draft };
}

export async function jobsScheduledBy(db: Sql, nowMs: number): Promise<string[]> {
  const due = db
    .selectFrom("jobs")
    .select("name")
    .where("scheduled_at", "<=", nowMs)
    .where("state", "!=", "running")
    .where("command", "is", null);
  return (await due.execute()).map(({ name }) => name);
}

/**
 * Changes a job's setup to one that asks for the same work, and returns it. It is read in this change, because a
 * pipeline's segments are added while it runs and open batches point into them. Nothing if the job has been started
 * again since `job` was read, or `update` gives nothing.
 */
export async function updateSetup(
  { db }: Change,
  job: JobRecord,
  update: (setup: JobSetup) => JobSetup | undefined,
): Promise<JobSetup | undefined> {
  const current = await findJob(db, job.name);
  const setup = current?.started === job.started ? update(current.setup) : undefined;
  if (setup)
    await db
      .updateTable("jobs")
      .set({ setup: toStoredJson(setup) })
      .where("name", "=", job.name)
      .execute();
  return setup;
}

export async function wakeJob(change: Change, name: string): Promise<void> {
  await running(change, name).execute();
}

/** Stops new batches. The first reason stands, and the job pauses once its open batches are in. */
export async function holdJob(change: Change, name: string, reason: string, message: Message): Promise<void> {
  await running(change, name).set(reasonColumns(reason, message)).where("reason", "=", "").execute();
  await wakeJob(change, name);
}

/** The job runs on until its open batches, parked ones too, are cancelled and collected. */
export async function cancelJob(change: Change, name: string, evenIfFinished = false): Promise<void> {
  const { db, revision, nowMs } = change;
  const job = await findJob(db, name);
  if (!job) return;
  const hasWork = job.state === "cancelled" ? job.reason !== "cancelled" : job.state !== "finished" || evenIfFinished;
  if (!hasWork) return;
  await db
    .updateTable("jobs")
    .set({ cancelled: 1, state: "running", state_since: nowMs, ...reasonColumns("", "") })
    .set({ next_at: AT_ONCE, version: revision })
    .where("name", "=", name)
    .execute();
  await wakeBatches(change, name, []);
}

/** If the job was woken since `job` was read, it stays due. */
export async function saveProgress(
  { db }: Change,
  job: JobRecord,
  progress: JobProgress,
  nextAtMs: number | undefined,
): Promise<void> {
  const update = db.updateTable("jobs").where("name", "=", job.name).where("state", "=", "running");
  await update
    .set({ progress: toStoredJson(progress) })
    .where("started", "=", job.started)
    .execute();
  await update
    .set({ next_at: nextAtMs ?? null })
    .where("version", "=", job.version)
    .execute();
}

export interface Rest extends Advice {
  state: Exclude<JobState, "draft" | "running">;
  reason: string;
  progress: JobProgress;
}

/** Does nothing, and returns false, if the job was woken or started since `job` was read. */
export async function restJob({ db, revision, nowMs }: Change, job: JobRecord, rest: Rest): Promise<boolean> {
  const endsChange = rest.state === "finished" && !job.setup.runSettings.sample && job.applied?.earlierSteps;
  const { numUpdatedRows } = await db
    .updateTable("jobs")
    .set({ state: rest.state, state_since: nowMs, cancelled: Number(rest.state === "cancelled") })
    .set(endsChange ? { applied: stored({ ...job.applied, earlierSteps: undefined }) } : {})
    .set({
      ...reasonColumns(rest.reason, rest),
      progress: toStoredJson(rest.progress),
      version: revision,
      next_at: null,
    })
    .where("name", "=", job.name)
    .where("version", "=", job.version)
    .executeTakeFirstOrThrow();
  return numUpdatedRows > 0;
}

/** Notes what was written for a finished job. An output that could not be written pauses it. */
export async function saveOutputs(
  { db }: Change,
  job: JobRecord,
  written: Pick<JobProgress, "outputs" | "outputsStamp">,
  failure: (Advice & { code: string }) | undefined,
): Promise<void> {
  await db
    .updateTable("jobs")
    .set({ progress: toStoredJson({ ...job.progress, ...written }) })
    .set(failure ? { state: "paused", ...reasonColumns(failure.code, failure) } : {})
    .where("name", "=", job.name)
    .where("version", "=", job.version)
    .execute();
}

function running({ db, revision }: Change, name: string) {
  return db
    .updateTable("jobs")
    .set({ next_at: AT_ONCE, version: revision })
    .where("name", "=", name)
    .where("state", "=", "running");
}

function reasonColumns(reason: string, told: Message): Pick<JobRow, "reason" | "message" | "remedy"> {
  const { message, remedy = null } = adviceOf(told);
  return { reason, message, remedy };
}

function stored(value: object | undefined): string | null {
  return value ? toStoredJson(value) : null;
}

function parsed<Value>(text: string | null): Value | undefined {
  return text === null ? undefined : fromStoredJson<Value>(text).value;
}

let lastSetup: { text: string | null; setup: JobSetup | undefined } = { text: null, setup: undefined };

/** Every task reads its job, whose setup lists each lane and seldom changes. No reader may change what this returns. */
function setupOf(text: string | null): JobSetup | undefined {
  if (text !== lastSetup.text) lastSetup = { text, setup: parsed(text) };
  return lastSetup.setup;
}

function rowOf(job: AnyJob): Omit<JobRow, "made" | "announced_version"> {
  return {
    name: job.name,
    target: job.target,
    title: job.title,
    state: job.state,
    state_since: job.stateSinceMs,
    ...reasonColumns(job.reason, job),
    budget_micro_usd: job.budgetMicroUsd ?? null,
    setup: stored(job.setup),
    progress: stored(job.progress),
    cancelled: Number(job.cancelled),
    started: job.started,
    retried: job.retried,
    version: job.version,
    next_at: job.nextAtMs ?? null,
    caller: stored(job.caller),
    applied: stored(job.applied),
    draft: stored(job.draft),
    command: stored(job.command),
    last_command: stored(job.lastCommand),
    last_check: stored(job.check),
    is_served: Number(job.isServed),
    delivery: stored(job.delivery),
    scheduled_at: job.scheduledAtMs ?? null,
  };
}

function jobOf(row: JobRow): AnyJob {
  return {
    name: row.name,
    target: row.target,
    title: row.title,
    state: row.state,
    stateSinceMs: row.state_since,
    reason: row.reason,
    message: row.message,
    remedy: row.remedy ?? undefined,
    budgetMicroUsd: row.budget_micro_usd ?? undefined,
    setup: setupOf(row.setup),
    progress: parsed(row.progress),
    cancelled: row.cancelled === 1,
    started: row.started,
    retried: row.retried,
    version: row.version,
    nextAtMs: row.next_at ?? undefined,
    caller: parsed(row.caller),
    applied: parsed(row.applied),
    draft: parsed(row.draft),
    command: parsed(row.command),
    lastCommand: parsed(row.last_command),
    check: parsed(row.last_check),
    isServed: row.is_served === 1,
    delivery: parsed(row.delivery),
    scheduledAtMs: row.scheduled_at ?? undefined,
  };
}
