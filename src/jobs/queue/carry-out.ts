import type { SourceContext } from "../../connectors/sources/source.ts";
import { isBubble } from "../../definition/places.ts";
import { Outage } from "../../ledger/drivers/outage.ts";
import { recordEvent } from "../../ledger/jobs/events.ts";
import {
  type AnyJob,
  type Command,
  type Edition,
  hasRunInFull,
  type Input,
  isStarted,
} from "../../ledger/jobs/job-record.ts";
import { findAnyJob, saveJob, withRefreshed } from "../../ledger/jobs/jobs.ts";
import type { Change, Ledger } from "../../ledger/ledger.ts";
import { highestInputNumber } from "../../ledger/service/chunks.ts";
import { formatCount, plural } from "../../problems/format-amounts.ts";
import { adviceOf } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { blobsOfEdition, changeJob, unlessUnknown } from "../change-job.ts";
import { checkLocated } from "../commands/check.ts";
import { beginRetry } from "../commands/retry.ts";
import { begin } from "../commands/run.ts";
import { noteDamagedPlan } from "../damaged-plan.ts";
import { removeChunkBlobs } from "../drafts/chunks.ts";
import { latestEdition } from "../drafts/drafts.ts";
import { fetchFile, inputFileOf, isReadFor, joinChunks, type StoredInput } from "../drafts/stored-input.ts";
import { uploadedFiles } from "../drafts/uploaded-files.ts";
import { jobInForce } from "../in-force.ts";
import type { Located } from "../locate-job.ts";
import type { Progress } from "../options.ts";
import type { Session } from "../session.ts";
import { type CheckReport, ProblemsFound, requestsToSend, unplannedReport } from "../start/check-report.ts";
import { runSettingsOf } from "../start/run-settings.ts";
import type { CommandOptions } from "./queue-command.ts";
import { withoutCancel } from "./queue-command.ts";
import { storeCheck } from "./stored-check.ts";

/** What only the server that carries a command out can know. */
export interface Host {
  /** Where it serves the job's media. */
  mediaUrl: string;
  /** Whether an input's URL may lead to a private address. */
  allowPrivate: boolean;
  signal: AbortSignal;
}

interface Outcome {
  report?: CheckReport;
  refusal?: RowmillError;
  /** What a refresh has read. */
  refreshed?: Input;
}

/** A job that kills the process while it is planned, as by taking all its memory, must not do so for ever. */
const MAX_TRIES = 10;

/** Carries out a job's queued command, if that is still the one with this id. The caller holds the job's lock. */
export async function carryOut(session: Session, id: number, host: Host): Promise<void> {
  const { ledger } = session.engine;
  const { name } = session.located;
  const job = await session.engine.change(async (write) => {
    const found = await findAnyJob(write.db, name);
    if (found?.command?.id !== id) return undefined;
    found.command.tries++;
    await saveJob(write, found);
    return found;
  });
  if (!job?.command) return;
  const { command } = job;
  const lastInput = await highestInputNumber(ledger.db, name);
  const { report, refusal, refreshed } = await attempt(session, job, command, host);
  const check = report && { ...(await storeCheck(ledger.blobs, name, report)), id };

  async function conclude(write: Change, now: AnyJob): Promise<boolean> {
    // A start has already cleared its command. So has a cancel, and then the job may have been edited too.
    const isQueued = now.command?.id === id;
    const isCurrent = isQueued || (!now.command && (now.draft ?? now.applied)?.number === command.edition);
    const checked = isCurrent && check ? { ...now, check } : now;
    const ended = { ...checked, command: undefined };
    if (!isQueued) await saveJob(write, checked);
    else if (command.kind === "check") await saveJob(write, ended);
    else if (refusal) await refuse(write, ended, command, refusal);
    // A source that has not changed starts nothing, and the new version has that announced all the same.
    else if (refreshed) await saveJob(write, { ...withRefreshed(ended, refreshed), version: write.revision });
    else await saveJob(write, { ...ended, isServed: true });
    return now.applied?.number !== job?.applied?.number;
  }
  const isApplied = await unlessUnknown(
    changeJob(ledger, name, conclude, [check?.blobKey, refreshed?.blobKey, ...blobsOfEdition(job.applied)]),
  );
  if (isApplied) await removeChunkBlobs(ledger.blobs, name, lastInput);
}

async function attempt(session: Session, job: AnyJob, command: Command, host: Host): Promise<Outcome> {
  const { signal } = host;
  const outcome: Outcome = {};
  const { rows, agreedRequests, ...stored }: CommandOptions = command.options;
  const kind = command.planOf ?? command.kind;
  const budgetUsd = job.budgetMicroUsd === undefined ? undefined : job.budgetMicroUsd / 1e6;
  const confirm = agreedRequests === undefined ? undefined : () => true;
  const options = { budgetUsd, ...stored, allowShrink: stored.yes, folder: false as const, signal, confirm };
  function onProgress(progress: Progress): void {
    if (progress.phase !== "planned") return;
    if (command.planOf || (job.caller && kind !== "retry")) outcome.report = progress.report;
    if (command.planOf) throw new RowmillError("declined", "Nothing was sent.");
    const requests = requestsToSend(progress.report);
    if (requests > (agreedRequests ?? Infinity))
      throw new RowmillError(
        "plan_changed",
        `It would now send ${plural(requests, "request")}, and ${formatCount(agreedRequests ?? 0)} were agreed to. Nothing was sent.`,
      );
  }
  try {
    if (command.tries > MAX_TRIES) {
      const message = `Planning was cut short ${MAX_TRIES} times, and the server's log may say why.`;
      throw new RowmillError("planning_failed", message);
    }
    const edition = kind === "retry" || kind === "refresh" ? (job.applied ?? job.draft) : (job.draft ?? job.applied);
    const files = edition ? uploadedFiles(session.engine.ledger.blobs, edition) : "none";
    const located: Located = {
      ...session.located,
      commandId: command.id,
      files,
      definition: edition?.definition,
      allowPrivate: host.allowPrivate,
    };
    const { ledger, clock } = session.engine;
    const context = { ...host, environment: located.environment, clock };
    if (kind === "refresh" && edition) {
      const after = await fetchFile(ledger.blobs, job.name, edition, context);
      [outcome.refreshed, located.refresh] = [after, { before: edition.input, after }];
      const isPlanned = after.blobKey === edition.input.blobKey && hasRunInFull(job) && !jobInForce(job).setup.lost;
      if (!isPlanned) located.source = await sourceOf(ledger, edition, after, host);
    } else if (kind !== "retry" && job.caller)
      located.source = await sourceOf(ledger, latestEdition(job), await storedInput(ledger, job, context), host);
    // A start lifts the cancel when it is queued, which its plan must not.
    const record =
      command.planOf === "start" && job.draft && session.record ? withoutCancel(session.record) : session.record;
    if (kind === "check") outcome.report = await checkLocated(located, options);
    else if (kind === "retry") await beginRetry({ ...session, located }, { ...options, rows, onProgress });
    else
      await begin(
        { ...session, located, record },
        runSettingsOf(options),
        { ...options, onProgress },
        Boolean(command.planOf),
      );
    return { ...outcome, report: outcome.report ?? (command.planOf && unplannedReport([])) };
  } catch (error) {
    signal.throwIfAborted();
    if (!(error instanceof RowmillError) || error instanceof Outage) throw error;
    // The command stays queued, and its next try does without what is damaged.
    if (error.code === "storage_unreachable" || (await noteDamagedPlan(session.engine.ledger, job.name, error)))
      throw error;
    if (command.planOf && error.code === "declined") return outcome;
    if (error instanceof ProblemsFound) return { ...outcome, report: error.report, refusal: error };
    if (command.kind === "check") outcome.report = unplannedReport([{ code: error.code, ...adviceOf(error) }]);
    return { ...outcome, refusal: error };
  }
}

/** A caller's job as its next start would run it. */
export async function locateEdition(ledger: Ledger, stored: Located, job: AnyJob, host: Host): Promise<Located> {
  const files = uploadedFiles(ledger.blobs, latestEdition(job));
  const input = await storedInput(ledger, job, { ...host, environment: stored.environment });
  return {
    ...stored,
    files,
    allowPrivate: host.allowPrivate,
    source: await sourceOf(ledger, latestEdition(job), input, host),
  };
}

async function sourceOf(
  { blobs }: Ledger,
  { definition }: Edition,
  input: StoredInput,
  host: Host,
): Promise<Located["source"]> {
  const key = definition.key ?? (isBubble(input.url) ? "_id" : undefined);
  const constraints = isBubble(input.url) ? undefined : definition.constraints;
  const job = { ...definition, key, constraints, media: { public_url: host.mediaUrl } };
  return { kind: "edition", job, file: await inputFileOf(blobs, input) };
}

/** A source is read once, and kept with its edition, so that what was checked is what runs. Only a refresh reads it again. */
export async function storedInput(ledger: Ledger, job: AnyJob, context: SourceContext): Promise<StoredInput> {
  const edition = latestEdition(job);
  const { number, input: given } = edition;
  if (isReadFor(edition)) return given as StoredInput;
  const input = given.chunks
    ? await joinChunks(ledger, job.name, given)
    : await fetchFile(ledger.blobs, job.name, edition, context);
  async function keep(write: Change, now: AnyJob): Promise<void> {
    const latest = latestEdition(now);
    if (latest.number === number)
      await saveJob(write, { ...now, [now.draft ? "draft" : "applied"]: { ...latest, input } });
  }
  await changeJob(ledger, job.name, keep, [input.blobKey]);
  return input;
}

/** The new version has the refusal announced, since its caller waits for a webhook. A running job carries on, and only notes it. */
async function refuse(
  write: Change,
  job: AnyJob,
  { kind }: Command,
  { code, message, remedy }: RowmillError,
): Promise<void> {
  if (job.state === "running") {
    await saveJob(write, { ...job, lastCommand: undefined });
    return recordEvent(write, job.name, code, message);
  }
  const paused = kind !== "retry" && { state: "paused" as const, stateSinceMs: write.nowMs };
  // What a refused start leaves is the job as it is in force, and not its last trial.
  await saveJob(write, {
    ...(paused && isStarted(job) ? jobInForce(job) : job),
    ...paused,
    reason: code,
    message,
    remedy,
    version: write.revision,
  });
}
