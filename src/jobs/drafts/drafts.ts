import { hash } from "node:crypto";
import type { WrittenJob } from "../../definition/written-job.ts";
import { stringifyRecord } from "../../json/stringify-json.ts";
import {
  type AnyJob,
  blankJob,
  type Caller,
  type Edition,
  type Input,
  isStarted,
  isStarting,
} from "../../ledger/jobs/job-record.ts";
import { NO_REASON, saveJob } from "../../ledger/jobs/jobs.ts";
import { removeRecord } from "../../ledger/jobs/remove-job.ts";
import type { Change } from "../../ledger/ledger.ts";
import { chunkTotals } from "../../ledger/service/chunks.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { jobInForce } from "../in-force.ts";

interface NewDraft extends Omit<Edition, "number">, Omit<Caller, "createdAtMs"> {
  name: string;
  title: string;
  budgetUsd: number | undefined;
}

export function createDraft(
  write: Change,
  { name, title, budgetUsd, definition, input, files, ...caller }: NewDraft,
): Promise<void> {
  return saveJob(write, {
    ...withBudget(blankJob(name, write.nowMs), budgetUsd),
    title,
    caller: { ...caller, createdAtMs: write.nowMs },
    draft: { number: write.revision, definition, input, files },
    isServed: true,
  });
}

/** What an edit builds on, and what a check or a start plans. */
export function latestEdition({ draft, applied }: AnyJob): Edition {
  const edition = draft ?? applied;
  if (edition) return edition;
  throw new RowmillError("not_a_draft", "This job was run from the command line, so it is changed and checked there.");
}

/** For a call that was made on what its sender last saw of the job. */
export function requireSeen(job: AnyJob, { edition, snapshot }: { edition?: number; snapshot?: string }): void {
  if (edition !== undefined && edition !== ((job.draft ?? job.applied)?.number ?? 0))
    throw new RowmillError(
      "job_changed",
      "The job has been edited elsewhere meanwhile, so nothing was done. Look at it again.",
    );
  if (snapshot !== undefined && snapshot !== snapshotOf(job))
    throw new RowmillError(
      "job_changed",
      "The job has had other rows meanwhile, so nothing was done. Choose the rows again.",
    );
}

/** The same for as long as an index means the same row. */
export function snapshotOf(job: AnyJob): string {
  return isStarted(job) ? hash("sha256", jobInForce(job).setup.planId).slice(0, 12) : "";
}

export function withBudget(job: AnyJob, budgetUsd: number | undefined): AnyJob {
  return budgetUsd === undefined ? job : { ...job, budgetMicroUsd: Math.round(budgetUsd * 1e6) };
}

export async function dropBudget(write: Change, job: AnyJob): Promise<void> {
  requireAtRest(job);
  if (latestEdition(job).definition.monthly_budget_usd === undefined)
    throw new RowmillError("missing_budget", "A job needs a budget, so give it monthly_budget_usd first.");
  await saveJob(write, { ...job, budgetMicroUsd: undefined });
}

export async function putDefinition(
  write: Change,
  job: AnyJob,
  definition: WrittenJob,
  budgetUsd: number | undefined,
): Promise<void> {
  const latest = latestEdition(job);
  const budgeted = withBudget(job, budgetUsd);
  if (isSameWork(latest, { ...latest, definition }) && budgeted.budgetMicroUsd === job.budgetMicroUsd) return;
  await saveDraft(write, budgeted, { definition });
}

export async function putFile(write: Change, job: AnyJob, input: Input): Promise<void> {
  const latest = latestEdition(job);
  if (isSameWork(latest, { ...latest, input })) return;
  requireAtRest(job);
  if ((await chunkTotals(write.db, job.name, openInputNumber(job))).received > 0) throw twoInputs();
  // The title names downloads, so it follows the file only until there are any.
  const isRenamed = !job.applied && (job.title === "" || job.title === latest.input.name);
  await saveDraft(write, isRenamed ? { ...job, title: input.name } : job, { input });
}

export async function discardDraft(write: Change, job: AnyJob): Promise<void> {
  const { applied } = job;
  if (latestEdition(job) === applied) return;
  if (!applied)
    throw new RowmillError("not_started", "The job has not been started in full, so its draft is all it has.");
  await saveDraft(write, job, { files: undefined, ...applied });
}

/** The caller removes its blobs. */
export async function removeUnstarted(write: Change, job: AnyJob): Promise<void> {
  latestEdition(job);
  if (isStarted(job) || isStarting(job)) {
    throw new RowmillError("already_started", "The job has been started, and what was paid for is kept.");
  }
  await removeRecord(write, job.name);
}

/** The number of the input that still takes chunks. Each closes for good once it is applied, replaced or discarded. */
export function openInputNumber({ draft, applied }: AnyJob): number | undefined {
  const number = draft?.input.chunks?.number;
  return number === applied?.input.chunks?.number ? undefined : number;
}

export function saveDraft(write: Change, job: AnyJob, changes: Partial<Edition>): Promise<void> {
  requireAtRest(job);
  const edited = { ...latestEdition(job), ...changes, number: write.revision };
  const draft = job.applied && isSameWork(job.applied, edited) ? undefined : edited;
  return saveJob(write, {
    ...(draft ? job : withoutDraft(job)),
    ...(!isStarted(job) && { ...NO_REASON, state: "draft", cancelled: false }),
    draft,
    check: undefined,
    // A check that is under way starts over, since it would report on what is no longer there.
    command: job.command && { ...job.command, id: write.revision, edition: (draft ?? job.applied)?.number, tries: 0 },
  });
}

/** A draft's trial goes with it, and so does the refusal to start it. */
function withoutDraft(job: AnyJob): AnyJob {
  if (!job.draft || !isStarted(job)) return job;
  const inForce = jobInForce(job);
  const wasRefused = job.state === "paused" && job.lastCommand?.kind === "start" && job.lastCommand.id > job.started;
  const isWhole = wasRefused && inForce.progress.counts.pending === 0;
  return {
    ...inForce,
    ...(isWhole && { ...NO_REASON, state: "finished" }),
    setup: { ...inForce.setup, isTrialWaiting: undefined },
  };
}

export function requireAtRest(job: AnyJob): void {
  if (job.state === "running" || isStarting(job)) {
    throw new RowmillError("already_started", "The job is running, so change it when it has come to rest.");
  }
}

export function twoInputs(): RowmillError {
  return new RowmillError(
    "two_inputs",
    "A job takes its rows from one of input_url, a file or chunks, not from two. Discard the draft to change from one to another.",
  );
}

function isSameWork(one: Edition, other: Edition): boolean {
  const workOf = ({ definition, input, files = [] }: Edition): string =>
    stringifyRecord([
      definition,
      input.name,
      input.url,
      input.sha256 ?? input.chunks?.number,
      files.map(({ name, sha256 }) => [name, sha256]),
    ]);
  return workOf(one) === workOf(other);
}
