import { DamagedBlob } from "../../blobs/damaged-blob.ts";
import { ScratchBlobs } from "../../blobs/scratch-blobs.ts";
import { Cells } from "../../cells/cells.ts";
import type { PinKind } from "../../cells/decisions/decision-log.ts";
import {
  type Choices,
  type ChoiceWithoutRow,
  type Draft,
  draftDecision,
} from "../../cells/decisions/draft-decision.ts";
import { caughtUp, gainedSegment } from "../../cells/pipeline/catch-up.ts";
import { Selection } from "../../cells/selection.ts";
import { progressOf } from "../../engine/schedule/advance-job.ts";
import { hasDecisionSince, insertDecision } from "../../ledger/jobs/decisions.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import type { InForce, JobProgress, JobSetup } from "../../ledger/jobs/job-setup.ts";
import { findJob, NO_REASON, saveJob } from "../../ledger/jobs/jobs.ts";
import { AT_ONCE, type Change, change, type Ledger } from "../../ledger/ledger.ts";
import { skipAnnouncement } from "../../ledger/service/webhooks.ts";
import { loadPlan, newPipelinePrefix, saveSegment } from "../../plan/plan-store.ts";
import { plural } from "../../problems/format-amounts.ts";
import { advise } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { jobInForce } from "../in-force.ts";

export interface Deciding {
  ledger: Ledger;
  name: string;
  /** Is called first in the write that makes a decision count, and says whether the command has been given before. */
  isRepeat?(write: Change): Promise<boolean>;
}

type Choose = (cells: Cells, setup: JobSetup) => Promise<Choices>;
type ChooseWithoutRow = (cells: Cells) => ChoiceWithoutRow[];

/** What a decision does to the job in force. */
interface Effect {
  progress: JobProgress;
  waiting: number;
  /** A pipeline's requests that are made from the new values. */
  segment: string | undefined;
}

/** A job that moves this often while one decision is made is too busy for it. */
const MAX_TRIES = 20;

/** The cells of the job in force, as its outputs show them. Nothing of them is shared, or stored. */
export async function openCells(
  ledger: Ledger,
  name: string,
): Promise<{ record: JobRecord; stored: Cells; cells: Cells }> {
  const record = await findJob(ledger.db, name);
  if (!record) throw new RowmillError("not_started", "The job has not been started, so it has no results.");
  const stored = await Cells.of(await loadPlan(ledger.blobs, jobInForce(record).setup), ledger);
  const scratch = new ScratchBlobs(ledger.blobs);
  const whole = new Selection(stored, { sample: 0 });
  const { cells } = await caughtUp(name, ledger, whole, scratch).finally(() => scratch.discard());
  return { record, stored, cells };
}

/**
 * Records what `choose` decides about a job's cells, and returns how many they are. It takes no lock, so the job may be
 * running anywhere: one write adds the decision, wakes the job and says where it now stands. If the job was started,
 * came to rest or had another decision meanwhile, `choose` is asked again.
 */
export async function decide(
  deciding: Deciding,
  kind: PinKind,
  choose: Choose,
  withoutRow?: ChooseWithoutRow,
): Promise<number> {
  const { ledger, name } = deciding;
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const started = (await findJob(ledger.db, name))?.started;
    const count = await tryToDecide(deciding, kind, choose, withoutRow).catch(async (error: unknown) => {
      // A start removes the plan before it.
      if (!(error instanceof DamagedBlob) || (await findJob(ledger.db, name))?.started === started) throw error;
      return undefined;
    });
    if (count !== undefined) return count;
  }
  throw new RowmillError("job_busy", `"${name}" kept changing meanwhile, and nothing was pinned. Try again.`);
}

async function tryToDecide(
  deciding: Deciding,
  kind: PinKind,
  choose: Choose,
  withoutRow?: ChooseWithoutRow,
): Promise<number | undefined> {
  const { ledger, name } = deciding;
  const { record, stored, cells } = await openCells(ledger, name);
  if (cells.plan.layout.resultLines)
    throw new RowmillError(
      "cannot_pin",
      "This job's results are the provider's own lines, which cannot be edited or approved.",
    );
  const inForce = jobInForce(record);
  const draft = await draftDecision(ledger.blobs, cells, kind, await choose(cells, inForce.setup), withoutRow?.(cells));
  if (!draft) return 0;
  const effect = await effectOf(deciding, inForce, stored, draft);
  return change(ledger, Date.now(), async (write) => {
    const job = await findJob(write.db, name);
    const isStillRunning = job?.state === "running" && record.state === "running";
    if (job?.started !== record.started || (job.version !== record.version && !isStillRunning)) return undefined;
    if (await hasDecisionSince(write.db, draft.row.job_hash, draft.pins.seen)) return undefined;
    if (await deciding.isRepeat?.(write)) return 0;
    await insertDecision(write, draft.row);
    await takeEffect(write, job, effect);
    return draft.count;
  });
}

async function effectOf(
  { ledger, name }: Deciding,
  { setup, state }: JobRecord,
  stored: Cells,
  { pins }: Draft,
): Promise<Effect> {
  const { plan, leaders } = stored;
  const before = new Selection(await Cells.of(plan, ledger, { leaders, pins }), setup.runSettings);
  // A later cell that reads nothing of what changed keeps its value. A running job's own task finds that.
  const selection = state === "running" ? before : await caughtUp(name, ledger, before);
  const gained = gainedSegment(selection.plan, plan);
  const segment = gained.positions.length > 0 ? newPipelinePrefix(plan) : undefined;
  if (segment) await saveSegment(ledger.blobs, segment, gained);
  return { progress: progressOf(selection), waiting: selection.tally().waiting, segment };
}

async function takeEffect(write: Change, job: JobRecord, { progress, waiting, segment }: Effect): Promise<void> {
  const { revision, nowMs } = write;
  const was: InForce = job.setup.inForce ?? job;
  const pause = advise(`After the edits, ${plural(waiting, "cell")} must be made again.`, "renew_cells");
  // A feed that would have shrunk is judged again when it is next written.
  const isAtRest =
    was.state === "finished" || (was.state === "paused" && ["rows_pending", "feed_shrinks"].includes(was.reason));
  const now = {
    setup: segment ? { ...was.setup, segments: [...was.setup.segments, segment] } : was.setup,
    progress: { ...was.progress, ...progress, decided: revision, outputsStamp: undefined },
    ...(isAtRest && waiting > 0 && { state: "paused" as const, reason: "rows_pending", ...pause }),
    ...(isAtRest && waiting === 0 && { state: "finished" as const, ...NO_REASON }),
  };
  // Only a job's driver writes results back, so the job runs again for that, with nothing to buy.
  const isToDeliver = job.state === "finished" && waiting === 0 && job.setup.delivers !== undefined;
  const next = job.setup.inForce
    ? { ...job, setup: { ...job.setup, inForce: { ...was, ...now } } }
    : { ...job, ...now };
  await saveJob(write, {
    ...next,
    version: revision,
    ...(next.state !== job.state && { stateSinceMs: nowMs }),
    ...(isToDeliver && { state: "running", stateSinceMs: nowMs, nextAtMs: AT_ONCE }),
    ...(job.state === "running" && { nextAtMs: AT_ONCE }),
  });
  if (next.state === job.state) await skipAnnouncement(write, job.name, job.version);
}
